//! Files that appear complete or not at all.
//!
//! Until the commit, the contents are in a file without a name, so the kernel removes them however the process ends.
//! On Linux the commit links that file into its directory. Replacing a file takes a temporary name between a `link`
//! and a `rename`, and a file system without `O_TMPFILE` takes one while the contents are copied.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

const BUFFER_SIZE_BYTES: usize = 1 << 16;
const TEMPORARY_PREFIX: &str = ".speechseg-";
/// An [`AtomicFileSet`] keeps at most this many files open, and moves the contents of the others to one spool file.
const MAX_OPEN_FILES: usize = 4;

/// What a commit does if a regular file exists at the target path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overwrite {
    /// Replace the file.
    Always,
    /// Fail with [`io::ErrorKind::AlreadyExists`].
    Never,
    /// Succeed without a change if the file has the same contents. Otherwise, fail as for `Never`.
    IfIdentical,
}

/// The destination of a commit.
#[derive(Clone)]
struct Target {
    path: PathBuf,
    /// A device, a pipe or an inherited file descriptor is appended to, never replaced.
    is_stream: bool,
}

impl Target {
    fn resolve(path: &Path) -> io::Result<Self> {
        let Ok(existing) = fs::metadata(path) else {
            return Ok(Self { path: std::path::absolute(path)?, is_stream: false });
        };
        if existing.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        // Standard output may be redirected to a regular file, which another process has open.
        if !existing.is_file() || path == "/dev/stdout" || path.starts_with("/dev/fd") {
            return Ok(Self { path: path.into(), is_stream: true });
        }
        // Writing through a symbolic link preserves the link.
        Ok(Self { path: fs::canonicalize(path)?, is_stream: false })
    }

    fn directory(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    fn create_unnamed_file(&self) -> io::Result<File> {
        if self.is_stream {
            return tempfile::tempfile();
        }
        open_linkable_file(self.directory()).or_else(|_| tempfile::tempfile_in(self.directory()))
    }

    /// Returns whether `contents` must be written, or an error if `overwrite` forbids that.
    fn check_overwrite(&self, contents: impl Read, overwrite: Overwrite) -> io::Result<bool> {
        if self.is_stream || overwrite == Overwrite::Always || self.path.symlink_metadata().is_err() {
            return Ok(true);
        }
        if overwrite == Overwrite::IfIdentical && compare_contents(contents, File::open(&self.path)?)? {
            return Ok(false);
        }
        Err(io::Error::new(io::ErrorKind::AlreadyExists, "the file exists"))
    }

    fn publish(&self, mut file: File, overwrite: Overwrite) -> io::Result<()> {
        file.rewind()?;
        if self.is_stream {
            return io::copy(&mut file, &mut File::options().append(true).open(&self.path)?).map(drop);
        }
        if link_file(&file, &self.path).is_ok() || !self.check_overwrite(&file, overwrite)? {
            return Ok(());
        }
        let create_named_file = |path: &Path| {
            link_file(&file, path).or_else(|_| {
                (&file).rewind()?;
                let mut copy = File::create_new(path)?;
                io::copy(&mut &file, &mut copy).map(drop).inspect_err(|_| drop(fs::remove_file(path)))
            })
        };
        let named_file =
            tempfile::Builder::new().prefix(TEMPORARY_PREFIX).make_in(self.directory(), create_named_file)?;
        if overwrite != Overwrite::Always {
            return Ok(named_file.into_temp_path().persist_noclobber(&self.path)?);
        }
        if let Ok(existing) = fs::metadata(&self.path) {
            fs::set_permissions(named_file.path(), existing.permissions())?;
        }
        Ok(named_file.into_temp_path().persist(&self.path)?)
    }

    fn add_context(&self, error: io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("cannot write {}: {error}", self.path.display()))
    }
}

/// Opens a file without a name. Unlike `tempfile`'s, it has the default permissions and can be linked.
#[cfg(target_os = "linux")]
fn open_linkable_file(directory: &Path) -> io::Result<File> {
    use rustix::fs::{Mode, OFlags};
    let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
    Ok(rustix::fs::open(directory, flags, Mode::from_raw_mode(0o666))?.into())
}

/// Gives a name to a file from [`open_linkable_file`]. Fails if `path` exists.
#[cfg(target_os = "linux")]
fn link_file(file: &File, path: &Path) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD};
    use std::os::fd::AsRawFd;
    let descriptor_path = format!("/proc/self/fd/{}", file.as_raw_fd());
    Ok(rustix::fs::linkat(CWD, descriptor_path, CWD, path, AtFlags::SYMLINK_FOLLOW)?)
}

#[cfg(not(target_os = "linux"))]
fn open_linkable_file(_directory: &Path) -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(not(target_os = "linux"))]
fn link_file(_file: &File, _path: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Returns whether two readers yield the same bytes.
fn compare_contents(first: impl Read, second: impl Read) -> io::Result<bool> {
    let mut first = BufReader::with_capacity(BUFFER_SIZE_BYTES, first);
    let mut second = BufReader::with_capacity(BUFFER_SIZE_BYTES, second);
    loop {
        let (first_bytes, second_bytes) = (first.fill_buf()?, second.fill_buf()?);
        let length = first_bytes.len().min(second_bytes.len());
        if length == 0 {
            return Ok(first_bytes.len() == second_bytes.len());
        }
        if first_bytes[..length] != second_bytes[..length] {
            return Ok(false);
        }
        first.consume(length);
        second.consume(length);
    }
}

/// Collects a file's contents. Without a commit it leaves nothing in the file system, even after SIGKILL.
pub struct AtomicFile {
    writer: BufWriter<File>,
    target: Target,
}

impl AtomicFile {
    /// Starts a file. An existing file at `path` is unchanged until the commit.
    pub fn create(path: &Path) -> io::Result<Self> {
        Self::for_target(Target::resolve(path)?)
    }

    fn for_target(target: Target) -> io::Result<Self> {
        Ok(Self { writer: BufWriter::with_capacity(BUFFER_SIZE_BYTES, target.create_unnamed_file()?), target })
    }

    /// Starts another file with the same target.
    pub(crate) fn create_sibling(&self) -> io::Result<Self> {
        Self::for_target(self.target.clone())
    }

    /// Returns whether the target is a device or a pipe.
    pub(crate) fn is_stream(&self) -> bool {
        self.target.is_stream
    }

    /// Publishes the file, and replaces an existing one.
    pub fn commit(self) -> io::Result<()> {
        self.commit_with(Overwrite::Always)
    }

    /// Publishes the file. The check for an existing file and the creation are one atomic operation.
    pub fn commit_with(self, overwrite: Overwrite) -> io::Result<()> {
        self.target.publish(self.writer.into_inner()?, overwrite)
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.writer.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

impl Read for AtomicFile {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.writer.flush()?;
        self.writer.get_mut().read(bytes)
    }
}

impl Seek for AtomicFile {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.writer.seek(position)
    }
}

/// Any number of finished files that are published together. Errors name the file.
#[derive(Default)]
pub struct AtomicFileSet {
    open_files: Vec<(Target, File)>,
    /// The files after `open_files`, each with its byte range in `spool`.
    spooled_files: Vec<(Target, Range<u64>)>,
    spool: Option<File>,
}

fn read_range<'a>(mut file: &'a File, range: &Range<u64>) -> io::Result<io::Take<&'a File>> {
    file.seek(SeekFrom::Start(range.start))?;
    Ok(file.take(range.end - range.start))
}

impl AtomicFileSet {
    /// The number of files.
    pub fn len(&self) -> usize {
        self.open_files.len() + self.spooled_files.len()
    }

    /// Returns whether the set has no file.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Adds a finished file.
    pub fn push(&mut self, file: AtomicFile) -> io::Result<()> {
        let target = file.target.clone();
        self.store_file(file).map_err(|error| target.add_context(error))
    }

    fn store_file(&mut self, AtomicFile { writer, target }: AtomicFile) -> io::Result<()> {
        let mut file = writer.into_inner()?;
        file.rewind()?;
        if self.open_files.len() < MAX_OPEN_FILES {
            self.open_files.push((target, file));
            return Ok(());
        }
        let spool = match &mut self.spool {
            Some(spool) => spool,
            None => self.spool.insert(target.create_unnamed_file()?),
        };
        let start = spool.stream_position()?;
        let length = io::copy(&mut file, spool)?;
        self.spooled_files.push((target, start..start + length));
        Ok(())
    }

    /// Publishes the files in the order in which they were added. Publishes none if `overwrite` rejects any target.
    pub fn commit(self, overwrite: Overwrite) -> io::Result<()> {
        let read_spool = |range| read_range(self.spool.as_ref().expect("spooled files have a spool"), range);
        for (target, file) in &self.open_files {
            target.check_overwrite(file, overwrite).map_err(|error| target.add_context(error))?;
        }
        for (target, range) in &self.spooled_files {
            target.check_overwrite(read_spool(range)?, overwrite).map_err(|error| target.add_context(error))?;
        }
        for (target, file) in self.open_files {
            target.publish(file, overwrite).map_err(|error| target.add_context(error))?;
        }
        for (target, range) in &self.spooled_files {
            let publish_copy = || {
                let mut file = target.create_unnamed_file()?;
                io::copy(&mut read_spool(range)?, &mut file)?;
                target.publish(file, overwrite)
            };
            publish_copy().map_err(|error| target.add_context(error))?;
        }
        Ok(())
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use std::os::unix::fs::PermissionsExt;

    fn create_file(path: &Path, contents: &str) -> AtomicFile {
        let mut file = AtomicFile::create(path).unwrap();
        file.write_all(contents.as_bytes()).unwrap();
        file.flush().unwrap();
        file
    }

    fn count_entries(directory: &tempfile::TempDir) -> usize {
        fs::read_dir(directory).unwrap().count()
    }

    #[test]
    fn uncommitted_file_has_no_directory_entry() {
        let directory = tempfile::tempdir().unwrap();
        let file = create_file(&directory.path().join("a.txt"), "new");
        assert_eq!(count_entries(&directory), 0);
        file.commit().unwrap();
        assert_eq!(fs::read(directory.path().join("a.txt")).unwrap(), b"new");
    }

    #[test]
    fn commit_replaces_contents_and_preserves_permissions() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("a.txt");
        fs::write(&path, "old").unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
        let file = create_file(&path, "new");
        assert_eq!(fs::read(&path).unwrap(), b"old");
        file.commit().unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"new");
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o640);
        assert_eq!(count_entries(&directory), 1);
    }

    #[test]
    fn file_that_appears_before_the_commit_is_not_replaced() {
        for (overwrite, contents, expected) in [
            (Overwrite::Never, "old", Err(io::ErrorKind::AlreadyExists)),
            (Overwrite::IfIdentical, "older", Err(io::ErrorKind::AlreadyExists)),
            (Overwrite::IfIdentical, "new", Err(io::ErrorKind::AlreadyExists)),
            (Overwrite::IfIdentical, "old", Ok(())),
        ] {
            let directory = tempfile::tempdir().unwrap();
            let path = directory.path().join("a.txt");
            let file = create_file(&path, contents);
            fs::write(&path, "old").unwrap();
            assert_eq!(file.commit_with(overwrite).map_err(|error| error.kind()), expected);
            assert_eq!(fs::read(&path).unwrap(), b"old");
            assert_eq!(count_entries(&directory), 1);
        }
    }

    #[test]
    fn file_that_cannot_be_linked_is_copied() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("a.txt");
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(b"new").unwrap();
        Target::resolve(&path).unwrap().publish(file, Overwrite::Never).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"new");
        assert_eq!(count_entries(&directory), 1);
    }

    #[test]
    fn set_publishes_all_files_or_none() {
        let directory = tempfile::tempdir().unwrap();
        let get_path = |index: usize| directory.path().join(index.to_string());
        let create_set = || {
            let mut set = AtomicFileSet::default();
            for index in 0..20 {
                set.push(create_file(&get_path(index), &index.to_string())).unwrap();
            }
            set
        };
        fs::write(get_path(12), "12").unwrap();
        let error = create_set().commit(Overwrite::Never).unwrap_err();
        assert!(error.to_string().ends_with("12: the file exists"), "{error}");
        assert_eq!(count_entries(&directory), 1);
        create_set().commit(Overwrite::IfIdentical).unwrap();
        for index in 0..20 {
            assert_eq!(fs::read_to_string(get_path(index)).unwrap(), index.to_string());
        }
    }

    #[test]
    fn pipe_is_written_to_and_not_replaced() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("pipe");
        assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
        let file = create_file(&path, "contents");
        let writer = std::thread::spawn(|| file.commit_with(Overwrite::Never).unwrap());
        assert_eq!(fs::read(&path).unwrap(), b"contents");
        writer.join().unwrap();
        assert!(!path.is_file());
    }
}
