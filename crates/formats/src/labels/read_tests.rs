use crate::boundaries::tests::create_boundaries;
use crate::{Annotation, Format, LabelFile, Seconds, SelectOptions, TierKind, read_scores, write_labels};
use std::time::Duration;

type Spans = Vec<(f64, f64)>;

const SPEECH: SelectOptions = SelectOptions { kind: TierKind::Speech, tier: None, recording: "b", pause_labels: None };
const PHONES: SelectOptions = SelectOptions { kind: TierKind::Phones, ..SPEECH };
const EXPECTED: [(f64, f64); 2] = [(1.0, 2.0), (3.0, 4.0)];

/// Returns all spans for phones, and the spans that are not pauses for speech.
fn read_spans(name: &str, bytes: impl AsRef<[u8]>, options: &SelectOptions) -> Result<Spans, String> {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    let labels =
        LabelFile::read(&path, 8000).and_then(|file| file.select(options)).map_err(|error| error.to_string())?;
    let selected = labels.items.iter().filter(|label| options.kind == TierKind::Phones || !label.is_pause);
    Ok(selected.map(|label| (label.start, label.end)).collect())
}

#[track_caller]
fn assert_expected_speech(name: &str, text: &str) {
    assert_eq!(read_spans(name, text, &SPEECH), Ok(EXPECTED.into()), "{name}:\n{text}");
}

#[track_caller]
fn assert_rejected(name: &str, text: &str, expected_cause: &str) {
    let error = read_spans(name, text, &SPEECH).expect_err(text);
    assert!(error.contains(expected_cause), "{text}: {error}");
}

/// A short TextGrid whose tiers have five intervals of one second.
fn format_textgrid(tiers: &[(&str, [&str; 5])]) -> String {
    let mut text = format!("\"ooTextFile\"\n\"TextGrid\"\n0 5 <exists> {}\n", tiers.len());
    for (name, texts) in tiers {
        text += &format!("\"IntervalTier\" \"{name}\" 0 5 5\n");
        for (label, start) in texts.iter().zip(0..) {
            text += &format!("{start} {} \"{label}\"\n", start + 1);
        }
    }
    text
}

fn format_table(header: &str, separator: &str, texts: [&str; 5]) -> String {
    let rows =
        texts.iter().zip(0..).map(|(text, start)| format!("{start}.0{separator}{}.0{separator}{text}\n", start + 1));
    header.to_owned() + &rows.collect::<String>()
}

#[test]
fn separators_encodings_and_titles_do_not_change_the_result() {
    let textgrid = "\"ooTextFile\"\n\"TextGrid\"\n-0 4 <exists> 2\n\"TextTier\" \"phones\" 0 4 1 1.5 \"a \"\"1\"\"\"\n\
        \"IntervalTier\" \"Speech\" 0 4 4 ! 7 \"comments\"\n-0 1 \"\" 1 2 \"say \"\"ü\"\"\n2\" 2 3 \" \" 3 4e0 \"x\"";
    for (name, text) in [
        ("a.txt", "1,0\t2,0\t\n\\\t100,0\t4000,0\n3,0\t4,0\ttwo words\n"),
        ("a.TXT", "My labels\r\r3 \t4.0 speech\r1 2\r2 3 SIL\r"),
        ("a.PHN", "0 8000 h#\r\n8000 16000 aa\r\n24000 32000 s\r\n\r\n"),
        ("a.rttm", ";; turns\nSPEAKER\tmy take 2 1  1\t1.0 <NA> <NA> x <NA>\nspeaker my take 2 1 3 1\n"),
        ("b.rttm", "SPEAKER a 1 9 1\nSPEAKER b 1 1 1\nSPKR-INFO b 1 <NA> <NA>\nSPEAKER b 1 3 1\n"),
        ("a.csv", "sep=;\nSession 4;;\n;;\nLabel;Start (ms);Duration (ms)\n\"a; b\";1000;1000\n;;\nc;3000;1000\n"),
        ("a.csv", "tmin,tier,text,tmax\n0,notes,x,9\n1,Speech,y,2\n00:03,speech,y,0:04.0\n"),
        ("a.csv", "\"1,0\",\"2,0\"\n3,4.0,x\n"),
        ("a.txt", "Take 2 labels\n\"1\"\t\"2\"\t\"a b\"\n\"3\"\t\"4\"\n"),
        ("a.csv", "Recorded 10:30 11:45\n```\ntier,start,end\nｓｐｅｅｃｈ,1,2\nspeech\0,3,4\n```\n"),
        ("a.txt", "1.000000\t2.000000\t11\n3.000000\t4.000000\t12\n"),
        ("a.textgrid", textgrid),
        ("a.txt", textgrid),
    ] {
        assert_expected_speech(name, text);
        let utf16: Vec<_> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect();
        assert_eq!(read_spans(name, utf16, &SPEECH), Ok(EXPECTED.into()), "{text}");
    }
    assert_eq!(read_spans("a.TextGrid", textgrid, &PHONES), Ok(vec![(1.5, 1.5)]));
    assert_eq!(read_spans("a.txt", "\n", &SPEECH), Ok(vec![]));
}

#[test]
fn pause_labels_of_common_tools_are_pauses() {
    for pause in [
        "<p:>",
        "<nib>",
        "sil",
        "SIL",
        "sp",
        "!SIL",
        "sil_S",
        "<eps>",
        "<sil>",
        "[silence]",
        "{SL}",
        "{NS}",
        "NO_SPEECH",
        "no speech",
        "non-speech",
        "noEnergy",
        "<VOCNOISE>",
        "{B_TRANS}",
        "++NOISE++",
        "silB",
        "#",
        "_",
        "(0.8)",
        "pause",
        "Silence",
        "silent",
        "silence 2",
    ] {
        let texts = [pause, "hello", pause, "world", pause];
        for tier_name in ["MAU", "words", "Mary"] {
            assert_expected_speech("a.TextGrid", &format_textgrid(&[(tier_name, texts)]));
        }
        assert_expected_speech("a.txt", &format_table("", "\t", texts));
        assert_expected_speech("a.txt", &format_table("", " ", texts));
        assert_expected_speech("a.csv", &format_table("start,end,label\n", ",", texts));
    }
}

#[test]
fn spoken_words_are_not_pauses() {
    for word in ["pause", "Silence", "noise", "music", "spn", "<unk>", "<NOISE-yes>"] {
        assert_expected_speech("a.TextGrid", &format_textgrid(&[("words", ["", "short", "", word, ""])]));
        assert_expected_speech("a.csv", &format!("start,end,word\n1,2,short\n3,4,{word}\n"));
    }
    for separator in ["\t", " "] {
        let texts = ["sil", "Noise is the problem", "noise", "pause for thought", "sil"];
        assert_expected_speech("a.txt", &format_table("", separator, texts));
    }
    assert_expected_speech("a.TextGrid", &format_textgrid(&[("speech", ["", "speech", "noise", "speech", "music"])]));
    assert_expected_speech("a.TextGrid", &format_textgrid(&[("words", ["", "short", "NOISE", "pause", ""])]));
}

#[test]
fn frequent_pause_word_is_not_taken_as_spoken() {
    assert_expected_speech("a.TextGrid", &format_textgrid(&[("words", ["silence", "hello", "silence", "world", ""])]));
    let text = format_textgrid(&[("words", ["", "hello", "silence", "world", "silence"])]);
    assert_rejected("a.TextGrid", &text, "--pause-labels");
}

#[test]
fn ambiguous_pause_word_needs_an_explicit_list() {
    let text = "1\t2\tshort\n3\t4\tpause\n";
    assert_rejected("a.txt", text, "--pause-labels");
    let read_with =
        |label: &str| read_spans("a.txt", text, &SelectOptions { pause_labels: Some(&[label.into()]), ..SPEECH });
    assert_eq!(read_with("sil"), Ok(EXPECTED.into()));
    assert_eq!(read_with("Pause"), Ok(vec![(1.0, 2.0)]));
}

#[test]
fn exported_empty_intervals_and_negative_decisions_are_pauses() {
    for (pause, speech) in [("", "a"), ("NA", "a"), ("?", "a"), ("0", "1"), ("False", "True"), ("sil", "")] {
        assert_expected_speech("a.csv", &format_table("start,end,label\n", ",", [pause, speech, pause, speech, pause]));
    }
    assert_expected_speech("a.csv", "start,end,is_speech\n1,2,1\n2.5,3,0\n3,4,1\n");
    assert_expected_speech("a.txt", "1.0\t2.0\t0\n3.0\t4.0\t1\n");
}

#[test]
fn column_names_of_common_tools_are_recognized() {
    for header in [
        "Begin Time - ss.msec,End Time - ss.msec,default",
        "Begin Time (s),End Time (s),Annotation",
        "onset,offset,trial_type",
        "xmin,xmax,mark",
        "minTime,maxTime,value",
        "t_start,t_end,event_label",
        "segment_start,segment_end,category",
        "start_time_in_seconds,stop_time_in_seconds,anything",
        "# start,end,label",
    ] {
        assert_expected_speech("a.csv", &format_table(&format!("{header}\n"), ",", ["sil", "a", "sil", "a", "sil"]));
    }
    for text in [
        "offset,duration\n1,1\n3,1\n",
        "sample_start,sample_end\n8000,16000\n24000,32000\n",
        "name,start,end,kind\nx,1,2,speech\ny,2,3,silence\nz,3,4,speech\n",
        "Begin,End,Label,Type,Speaker\n1,2,pause,words,A\n3,4,no,words,A\n1,1.5,p,phones,A\n",
        "file,start,end\na.wav,0,9\nb.wav,1,2\nb.wav,3,4\n",
    ] {
        assert_expected_speech("a.csv", text);
    }
}

#[test]
fn tables_without_a_header_may_have_leading_columns() {
    for text in [
        "words\t\t00:00:01.000\t1.0\t00:00:02.000\t2.0\t00:00:01.000\t1.0\tone\n\
         words\t\t00:00:03.000\t3.0\t00:00:04.000\t4.0\t00:00:01.000\t1.0\ttwo\nnotes\t\t00:00:00.000\t0\t00:00:09.000\t9\n",
        "default\tMary\t1.0\t2.0\t1.0\tone\ndefault\tMary\t3.0\t4.0\t1.0\ttwo\n",
        "a,0,9,CLEAN_SPEECH\nb,0,1,NO_SPEECH\nb,1,2,CLEAN_SPEECH\nb,3,4,SPEECH_WITH_NOISE\n",
        "sil 0 1\nhello 1 2\nworld 3 4\n",
    ] {
        assert_expected_speech("a.txt", text);
    }
    assert_rejected("a.txt", "b 1 1.0 1.0 one\nb 1 3.0 1.0 two\n", "ambiguous");
}

#[test]
fn row_numbers_are_not_start_times() {
    for text in [
        "1 1.000 2.000\n2 3.000 4.000\n",
        "0\t1.0\t2.0\tspeech\n1\t2.0\t3.0\tsil\n2\t3.0\t4.0\tspeech\n",
        "7,1.0,2.0\n12,3.0,4.0\n",
        ",start,end\n0,1.0,2.0\n1,3.0,4.0\n",
        ",0,1\n0,1.0,2.0\n1,3.0,4.0\n",
        "0,1,2\n1.0,2.0,a\n3.0,4.0,b\n",
        "\"\",\"V1\",\"V2\"\n\"1\",1,2\n\"2\",3,4\n",
        "\"start\" \"end\" \"label\"\n\"1\" 1 2 \"a b\"\n\"2\" 2 3 \"no speech\"\n\"3\" 3 4 \"c\"\n",
        "start\tend\n1\t1\t2\n2\t3\t4\n",
        "   start  end\n0    1.0  2.0\n1    3.0  4.0\n",
    ] {
        assert_expected_speech("a.txt", text);
    }
    assert_rejected("a.txt", "0 1 2.5\n1 3 4\n", "row number");
    assert_rejected("a.txt", "1 1.5 2.5\n", "row number");
}

#[test]
fn tiers_of_several_speakers_are_joined() {
    let first = ["", "one", "", "", ""];
    let second = ["", "", "", "two", ""];
    for (first_name, second_name) in [
        ("A - words", "B - words"),
        ("words@A", "words@B"),
        ("A_words", "B_words"),
        ("channel0", "channel1"),
        ("Speaker A", "Speaker B"),
    ] {
        assert_expected_speech(
            "a.TextGrid",
            &format_textgrid(&[(first_name, first), ("notes", ["x"; 5]), (second_name, second)]),
        );
    }
    let text = format_textgrid(&[("Mary", first), ("John", second)]);
    assert_rejected("a.TextGrid", &text, "--tier: 1 \"Mary\", 2 \"John\"");
    assert_eq!(read_spans("a.TextGrid", text, &SelectOptions { tier: Some("mary,2"), ..SPEECH }), Ok(EXPECTED.into()));
    let text = format_textgrid(&[("A - phones", first), ("B - phones", second)]);
    assert!(read_spans("a.TextGrid", text, &PHONES).unwrap_err().contains("--tier"));
}

#[test]
fn duplicate_tier_name_needs_a_number() {
    let text = format_textgrid(&[("phoneme", [""; 5]), ("phoneme", ["", "a", "", "a", ""])]);
    let read_tier = |tier| read_spans("a.TextGrid", &text, &SelectOptions { tier, ..SPEECH });
    assert!(read_tier(None).unwrap_err().contains("several tiers are named \"phoneme\""));
    assert!(read_tier(Some("phoneme")).unwrap_err().contains("several tiers are named"));
    assert!(read_tier(Some("3")).unwrap_err().contains("--tier is \"3\""));
    assert_eq!(read_tier(Some("2")), Ok(EXPECTED.into()));
}

#[test]
fn textgrid_may_be_chronological_or_start_before_zero() {
    assert_expected_speech(
        "a.TextGrid",
        "\"Praat chronological TextGrid text file\"\n-1 5   ! Time domain.\n2   ! Number of tiers.\n\
         \"TextTier\" \"bell\" -1 5\n\"IntervalTier\" \"speech\" -1 5\n\n! speech:\n2 -1 -0.5\n    \"early\"\n\
         2 -0.5 1 \"\"\n1 0.9 \"ding\"\n2 1 2 \"a\"\n2 2 3 \"\"\n2 3 4 \"a\"\n2 4 5 \"\"\n",
    );
}

#[test]
fn other_tools_formats_are_read() {
    for (name, text) in [
        (
            "a.lab",
            "0 10000000 pau -5.2\n10000000 20000000 a -1.0 WORD\n20000000 30000000 x^a-sil+a=x\n30000000 40000000 a\n",
        ),
        ("a.lab", "1.0 2.0 speech\n3.0 4.0 speech\n"),
        ("a.lab", "separator ;\nnfields 1\n#\n1.0 125 pau\n2.0 125 a\n3.0 125 pau\n4.0 125 b\n"),
        (
            "a.words",
            "signal a\n#\n 1.0 122 {B_TRANS}; B; B; null\n 2.0 122 pause; p ao z\n 3.0 122 <SIL>; S\n 4.0 121 ok; k\n",
        ),
        ("a.wrd", "8000 16000 short\n24000 32000 pause\n"),
        ("segments", "a-1 a 0 9\nb-1 b 1.0 2.0\nb-2 b 3.0 4.0\n"),
        ("a.ctm", "b 1 0.0 1.0 <eps>\nb 1 1.0 1.0 short 0.9\nb 1 3.0 1.0 pause\n"),
        (
            "a.srt",
            "1\n00:00:01,000 --> 00:00:02,000\nA\nB\n\n2\n00:00:02,000 --> 00:00:03,000\n[Music]\n\n3\n0:0:3,0 --> 0:0:4,0\nC\n",
        ),
        ("a.json", r#"[{"start": 1, "end": 2}, {"start": "3", "end": "4.0"}]"#),
        ("a.json", r#"{"end": 5, "tiers": {"words": {"entries": [[1, 2, "a"], [2, 3, "<eps>"], [3, 4, "b"]]}}}"#),
    ] {
        assert_expected_speech(name, text);
    }
}

#[test]
fn written_files_round_trip() {
    let to_time = |seconds| Seconds::from(Duration::from_secs_f64(seconds));
    let spans = EXPECTED.map(|(start, end)| to_time(start)..to_time(end));
    let create_annotation =
        || Annotation { name: "a b".into(), duration: to_time(5.0), rate: 8000, ..Annotation::default() };
    let formats = <Format as strum::VariantArray>::VARIANTS.iter().copied();
    for format in formats.filter(|format| format.is_labels() && *format != Format::Ffconcat) {
        let round_trip = |mut annotation, options| {
            let mut bytes = Vec::new();
            write_labels(&mut bytes, format, &mut annotation).unwrap();
            read_spans(&format!("a.{}", format.extension()), &bytes, options).unwrap()
        };
        assert_eq!(round_trip(Annotation { speech: Some(spans.to_vec()), ..create_annotation() }, &SPEECH), EXPECTED);
        assert_eq!(round_trip(Annotation { speech: Some(vec![]), ..create_annotation() }, &SPEECH), []);
        let channels = spans.clone().map(|span| vec![span]).into();
        assert_eq!(round_trip(Annotation { channels, ..create_annotation() }, &SPEECH), EXPECTED, "{format:?}");
        if !format.is_speech_only() {
            let phones = Some(create_boundaries([to_time(1.0)]));
            let annotation = Annotation { phones, syllables: Some(vec![to_time(2.0)]), ..create_annotation() };
            assert_eq!(round_trip(annotation, &PHONES), [(0.0, 1.0), (1.0, 5.0)], "{format:?}");
        }
    }
    assert_eq!(read_spans("a.csv", "tier,start,end,strength\nphones,0,5,\n", &SPEECH), Ok(vec![]));
}

#[test]
fn scores_are_read_with_or_without_a_header() {
    for text in ["0\t1\t0.25\n1\t2\t1\n", ",start,end,p\n0,0,1,0.25\n1,1,2,1\n", "1 0.0 1.0 0.25\n2 1.0 2.0 1\n"] {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        assert_eq!(read_scores(file.path(), 8000).unwrap(), [(0.0..1.0, 0.25), (1.0..2.0, 1.0)], "{text}");
    }
}

#[test]
fn invalid_files_are_rejected_with_the_cause() {
    for (name, text, expected_cause) in [
        ("a.txt", "0 1\n\n2 x\n", "line 3: the end is \"x\"; expected a time"),
        ("a.txt", "0.5 oops\n2 3\n", "line 1"),
        ("a.txt", "n/a\t0.5\tspeech\n2\t3\tspeech\n", "line 1: the start is \"n/a\""),
        ("a.csv", "start,end\n#VALUE!,1\n2,3\n", "line 2: the start is \"#VALUE!\""),
        ("a.csv", "start,end\n0,5,1,25\n", "line 2: the row has 4 fields"),
        ("a.csv", "0,5,1,25\n", "decimal commas"),
        ("a.txt", "2 1\n", "is before the start"),
        ("a.txt", "0 1e12\n", "200 hours"),
        ("a.txt", "just words\n", "expected a start"),
        ("a.phn", "0.5 1.25 aa\n", "whole samples"),
        ("a.lab", "0 1600 sil\n1600 3200 a\n", "unit of the times is ambiguous"),
        ("a.rttm", "SPEAKER x 1 0 1\nSPEAKER y 1 0 1\n", "2 recordings"),
        ("a.csv", "tier,start,end\nx,0,1\ny,0,1\n", "--tier: 1 \"x\", 2 \"y\""),
        ("a.json", r#"{"duration": 1, "phones": []}"#, "expected an interval tier of speech"),
        ("a.TextGrid", "\"TextGrid\" 0 1 1\n\"Interval", "line 2: a quote is never closed"),
        ("a.TextGrid", "\"TextGrid\" 0 1 1e18", "truncated"),
        ("a.TextGrid", "ooBinaryFile", "as text"),
        ("a.xyz", "0 1\n", "unknown label format"),
    ] {
        assert_rejected(name, text, expected_cause);
    }
}
