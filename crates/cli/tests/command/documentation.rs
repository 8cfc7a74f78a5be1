//! The manual's commands run, its code is from the examples, and its generated pages and links are current.

use crate::fixture::TestDirectory;
use std::fs;
use std::path::{Path, PathBuf};

const REPOSITORY_ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
/// Makes GStreamer find the plugin in the test directory.
const PLUGIN_SETUP: &str = "export GST_PLUGIN_PATH=$PWD/plugin GST_REGISTRY=$PWD/registry.bin
G_DEBUG= gst-inspect-1.0 vadfilter > /dev/null\n";
const TRACER_SETUP: &str = "export GST_DEBUG_NO_COLOR=1 GST_TRACERS='leaks;latency' GST_DEBUG=GST_TRACER:7
export GST_DEBUG_FILE=$PWD/trace.%p.log\n";

struct Page {
    path: PathBuf,
    text: String,
}

impl Page {
    fn find_code_blocks(&self, language: &str) -> Vec<&str> {
        let blocks = self.text.split("```").skip(1).step_by(2);
        blocks.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
    }
}

fn read_pages() -> Vec<Page> {
    let root = Path::new(REPOSITORY_ROOT);
    let mut paths: Vec<_> = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    paths.sort();
    paths.push(root.join("README.md"));
    paths.into_iter().map(|path| Page { text: fs::read_to_string(&path).unwrap(), path }).collect()
}

/// Returns the path of a file that `make test` builds beside the command.
fn find_build_artifact(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_BIN_EXE_speechseg")).with_file_name(name);
    assert!(path.exists(), "{} is built by `make test`", path.display());
    path
}

/// The blocks of a page run in order in one directory. Blocks marked `console` need a corpus, a download, a cluster or
/// `make`, and do not run.
#[test]
fn shell_blocks_run_without_leaks() {
    let shared_directory = TestDirectory::new();
    let plugin_path = find_build_artifact("libgstspeechseg.so");
    shared_directory.run(&format!("mkdir plugin; ln -s '{}' plugin", plugin_path.display()));
    let plugin_setup = format!("cd '{}'\n{PLUGIN_SETUP}cd - > /dev/null\n", shared_directory.path("").display());

    let mut block_count = 0;
    let mut traces = String::new();
    for page in read_pages() {
        let directory = TestDirectory::new();
        directory.run(&format!("ln -s '{REPOSITORY_ROOT}/examples' .; touch trace.0.log"));
        for block in page.find_code_blocks("sh") {
            let tracer_setup = if block.starts_with("gst-launch-1.0") { TRACER_SETUP } else { "" };
            directory.run(&format!("{plugin_setup}{tracer_setup}{block}"));
            block_count += 1;
        }
        traces += &directory.run("cat trace.*.log");
    }
    assert!(block_count >= 10);
    assert!(traces.contains(":: latency, src-element"), "the tracers did not run");
    assert_eq!(traces.lines().filter(|line| line.contains(":: object-alive, ")).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn embedding_snippets_are_from_the_examples() {
    let page = read_pages().into_iter().find(|page| page.path.ends_with("recipes.md")).unwrap();
    for (language, extension) in [("rust", "rs"), ("c", "c"), ("python", "py")] {
        let paths = fs::read_dir(format!("{REPOSITORY_ROOT}/examples")).unwrap().map(|entry| entry.unwrap().path());
        let examples = paths.filter(|path| path.extension().is_some_and(|actual| actual == extension));
        let sources: Vec<_> = examples.map(|path| fs::read_to_string(path).unwrap()).collect();
        let blocks = page.find_code_blocks(language);
        assert!(!blocks.is_empty(), "{language}");
        for block in blocks {
            let contains_block = |source: &String| block.lines().all(|line| source.contains(line.trim()));
            assert!(sources.iter().any(contains_block), "no example contains:\n{block}");
        }
    }
}

#[test]
fn rust_example_prints_segments_and_boundaries() {
    let output = TestDirectory::new().run(&format!("'{}' talk.wav", find_build_artifact("examples/embed").display()));
    assert_eq!(output.matches("speech from").count(), 2, "{output}");
    assert!(output.matches("boundary at").count() > 40, "{output}");
}

#[test]
fn generated_pages_are_current() {
    for name in ["properties", "cli-reference"] {
        let actual = fs::read_to_string(format!("{REPOSITORY_ROOT}/docs/{name}.md")).unwrap();
        let expected = TestDirectory::new().run(&format!("speechseg generate {name}"));
        assert!(actual == expected, "docs/{name}.md is stale: run `make docs`");
    }
}

#[test]
fn relative_links_resolve() {
    for page in read_pages() {
        let targets = page.text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.is_empty() && !target.contains("://")) {
            assert!(page.path.with_file_name(target).exists(), "{}: {target}", page.path.display());
        }
    }
}
