//! `bothways repair`, its reports from other analyzers, and the training of its transformer.

mod analyzers;
mod verify;

use serde_json::{Value, json};

use crate::common::{RING, Repo, SLIP_LINE, ring_with, slipped, with_fault};
use crate::workflow::Job;

/// The file with one of `repair`'s findings applied.
fn patched(text: &str, finding: &Value) -> String {
    let (mut lines, fix): (Vec<_>, _) = (text.split('\n').collect(), &finding["fix"]);
    let [start, end] = ["start_line", "end_line"].map(|key| fix[key].as_u64().unwrap() as usize);
    lines.splice(start - 1..end, [fix["replacement"].as_str().unwrap()]);
    lines.join("\n")
}

fn patches(repo: &Repo, arguments: &str) -> Vec<Value> {
    repo.run(&format!("repair --format json {arguments}")).exits(0).json()["findings"].as_array().unwrap().clone()
}

fn line_of(text: &str, part: &str) -> usize {
    text.lines().position(|line| line.contains(part)).unwrap() + 1
}

#[test]
fn slips_and_omissions_get_the_right_patch_among_five() {
    let repo = Repo::plain();
    for (right, wrong, marked) in [
        ("src->y - margin", "src->x - margin", "dst->y ="),
        ("flags & MODE_READ", "flags && MODE_READ", "&& MODE_READ"),
        ("    free(ring->name);\n    free(ring);\n}", "    free(ring);\n}", "free(ring->data);"),
    ] {
        let text = ring_with(right, wrong);
        let line = text.lines().enumerate().filter(|(_, line)| line.contains(marked)).last().unwrap().0 + 1;
        for text in [text.clone(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
            repo.write("ring.c", &text);
            let found = patches(&repo, &format!("ring.c:{line}"));
            let results: Vec<_> =
                found.iter().map(|finding| patched(&text, finding).replace(['\r', '\u{feff}'], "")).collect();
            assert!(results.len() <= 5 && results.iter().any(|result| result == RING), "{found:#?}");
            assert!(found.iter().all(|finding| finding["level"] == "comment"));
            assert!(found.is_sorted_by(|a, b| a["confidence"].as_f64() >= b["confidence"].as_f64()));
        }
    }
}

#[test]
fn apply_writes_the_chosen_patch_and_nothing_else() {
    let repo = Repo::plain();
    repo.write("ring.c", slipped());
    let second = patched(&slipped(), &patches(&repo, &format!("ring.c:{SLIP_LINE} --top 2"))[1]);
    repo.run(&format!("repair ring.c:{SLIP_LINE} --apply=2")).exits(0);
    assert_eq!(repo.read("ring.c"), second);
    repo.write("ring.c", slipped());
    repo.run(&format!("repair --apply ring.c:{SLIP_LINE}:15")).exits(0);
    assert_eq!(repo.read("ring.c"), RING);
}

#[test]
fn a_patch_returns_what_its_function_does() {
    let repo = Repo::plain();
    for (sort, last, wrong) in [
        ("char *", "return item->name;", ["return -", "return;"]),
        ("int ", "return item->size;", ["return NULL", "return;"]),
        ("void ", "keep(item);", ["return -", "return NULL"]),
    ] {
        let body = format!("    struct item *item = malloc(sizeof(*item));\n    item->size = 0;\n    {last}");
        repo.write("a.c", format!("{sort}make(void)\n{{\n{body}\n}}\n"));
        let found = patches(&repo, "a.c:3 --cwe 476 --top 40");
        let written: Vec<_> = found.iter().map(|patch| patch["fix"]["replacement"].as_str().unwrap()).collect();
        assert!(written[0].contains("return") && found[0]["confidence"].as_f64() > Some(0.6), "{found:#?}");
        assert!(!written.iter().any(|text| wrong.iter().any(|wrong| text.contains(wrong))), "{written:#?}");
    }
}

#[test]
fn the_transformer_adds_a_statement_that_no_template_knows() {
    let repo = Repo::plain();
    let right = "void reset(struct job *job)\n{\n    free(job->name);\n    job->name = NULL;\n    free(job->path);\n    job->path = NULL;\n    job->state = IDLE;\n}\n";
    let text = right.replace("    job->path = NULL;\n", "");
    repo.write("job.c", &text);
    assert_eq!(patched(&text, &patches(&repo, "job.c:5")[0]), right);
}

#[test]
fn the_core_offers_a_release_that_only_a_header_or_another_way_out_shows() {
    let repo = Repo::plain();
    repo.write("job.h", "struct job { int id; char *name; char *spool_folder; };\n");
    for fixture in [
        "#include \"job.h\"\nvoid drop(struct job *job)\n{\n    free(job->name);«¦\n    free(job->spool_folder);»\n    free(job);\n}\n",
        "int run(void *pool)\n{\n    struct text text;\n    text_init(pool, &text);\n    if (fill(&text) < 0) {\n        warn();«¦\n        text_free(pool, &text);»\n        return -1;\n    }\n    text_free(pool, &text);\n    return 0;\n}\n",
    ] {
        let (text, line) = (with_fault(fixture, Some(0)), line_of(fixture, "«"));
        repo.write("a.c", &text);
        let found = patches(&repo, &format!("a.c:{line}"));
        assert!(found.iter().any(|patch| patched(&text, patch) == with_fault(fixture, None)), "{found:#?}");
    }
}

#[test]
fn a_patch_that_draws_a_new_finding_is_not_offered() {
    let repo = Repo::plain();
    repo.write("a.c", "void f(void)\n{\n    char *name = malloc(8);\n    free(name);\n    puts(\"done\");\n}\n");
    for patch in patches(&repo, "a.c:5 --cwe 401") {
        assert!(patched(&repo.read("a.c"), &patch).matches(" free(name)").count() <= 1, "{patch:#}");
    }
}

/// A project whose line 7 needs a name that only a header has.
fn with_header() -> Repo {
    let repo = Repo::plain();
    repo.write("port.h", "#include \"flags.h\"\nstruct port { int flags; };\n");
    repo.write("flags.h", "#define PORT_CAN_READ 1\n#define PORT_CAN_WRITE 2\n");
    let set = |mode: &str| format!("    if (mode & {mode})\n        port->flags |= PORT_CAN_READ;\n");
    let body = set("MODE_READ") + &set("MODE_WRITE") + "    return 0;\n";
    repo.write("port.c", format!("#include \"port.h\"\nint port_mode(struct port *port, int mode)\n{{\n{body}}}\n"));
    repo
}

#[test]
fn the_transformer_copies_a_name_from_a_header() {
    let repo = with_header();
    assert_eq!(patches(&repo, "port.c:7")[0]["fix"]["replacement"], "        port->flags |= PORT_CAN_WRITE;");
    repo.write("flags.h", "#define PORT_CAN_READ 1\n");
    assert!(!repo.run("repair port.c:7").exits(0).out.contains("PORT_CAN_WRITE"));
}

#[test]
fn a_transformer_of_format_1_gives_the_patches_that_it_did() {
    let (repo, root) = (with_header(), crate::common::ROOT);
    let model = format!("--transformer-only --model {root}/tests/fixtures/transformer-1.safetensors");
    let found = patches(&repo, &format!("port.c:7 {model}"));
    let confidences: Vec<_> = found.iter().map(|patch| patch["confidence"].as_f64().unwrap()).collect();
    assert_eq!(confidences, [0.044, 0.036, 0.024, 0.017, 0.015]);
}

#[test]
fn bad_places_are_refused() {
    let repo = Repo::plain();
    repo.write("ring.c", RING);
    repo.write("notes.c", "/* nothing */\n");
    for (place, cause) in [
        ("ring.c", "PATH:LINE"),
        ("ring.c:x", "line number"),
        ("ring.c:0", "lines are 1 to"),
        ("ring.c:999", "lines are 1 to"),
        ("gone.c:1", "gone.c"),
        ("notes.c:1", "no code"),
    ] {
        repo.run(&format!("repair {place}")).refuses(cause);
    }
    repo.run(&format!("repair ring.c:9 --model {}/model/bothways.safetensors", crate::common::ROOT))
        .refuses("train --fixes");
    repo.run("repair --sarif ring.c").refuses("as SARIF");
}

const LEAKY: &str = "#include <stdlib.h>\n#include <string.h>\n\nint width(const char *text)\n{\n    char *copy = strdup(text);\n    int length;\n\n    if (copy == NULL)\n        return -1;\n    length = measure(copy, 1);\n    if (length < 0) {\n        return -1;\n    }\n    free(copy);\n    return length;\n}\n";

fn report(rule: Value, result: Value, location: Value, line: usize) -> Value {
    let mut result = result;
    result["locations"] = json!([{"physicalLocation": {"artifactLocation": location, "region": {"startLine": line}}}]);
    json!({"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "peer", "rules": [rule]}}, "artifacts": [{"location": {"uri": "my%20code/a.c"}}], "results": [result]}]})
}

#[test]
fn each_analyzers_way_to_name_a_file_and_a_weakness_is_understood() {
    let repo = Repo::plain();
    let (text, absolute) = (json!({"text": "look here"}), format!("file://{}/my%20code/a.c", repo.path.display()));
    for (rule, result, location) in [
        (
            json!({"id": "r", "properties": {"tags": ["security", "external/cwe/cwe-401"]}}),
            json!({"ruleId": "r", "message": text}),
            json!({"uri": "my%20code/a.c", "uriBaseId": "%SRCROOT%"}),
        ),
        (
            json!({"id": "r", "properties": {"tags": ["CWE-401: Missing Release"]}}),
            json!({"ruleId": "r", "message": text}),
            json!({"index": 0}),
        ),
        (
            json!({"id": "r"}),
            json!({"ruleId": "r", "message": text, "taxa": [{"id": "401", "toolComponent": {"name": "cwe"}}]}),
            json!({"uri": "my code/a.c", "uriBaseId": "PWD"}),
        ),
        (
            json!({"id": "unix.Malloc"}),
            json!({"ruleId": "unix.Malloc", "message": {"text": "Potential leak of memory"}}),
            json!({"uri": absolute}),
        ),
    ] {
        repo.write("my code/a.c", LEAKY);
        repo.write("found.sarif", report(rule, result, location, 13).to_string());
        let found = patches(&repo, "--sarif found.sarif");
        assert_eq!((found.len(), &found[0]["cwe"], &found[0]["path"]), (1, &json!(401), &json!("my code/a.c")));
        repo.run("repair --sarif found.sarif --apply").exits(0);
        assert_eq!(
            repo.read("my code/a.c"),
            LEAKY.replace("{\n        return -1;", "{\n        free(copy);\n        return -1;")
        );
    }
}

#[test]
fn a_report_cannot_have_a_file_elsewhere_rewritten() {
    let repo = Repo::plain();
    repo.write("../outside.c", LEAKY);
    repo.write(
        "found.sarif",
        report(json!({}), json!({"message": {"text": "leak"}}), json!({"uri": "../outside.c"}), 13).to_string(),
    );
    repo.run("repair --sarif found.sarif --apply").refuses("outside");
    assert_eq!(repo.read("../outside.c"), LEAKY);
}

#[test]
fn a_review_suggests_patches_for_warnings_on_new_lines_and_does_not_fail() {
    let text = ring_with("src->y - margin", "src->x - margin");
    let job = Job::from_base(&[(
        ".bothways.yml",
        "kinds:\n  wrong-field: off\n  half-renamed: off\n  repeated-operand: off\n",
    )]);
    job.origin.commit("ring.c", &text);
    // The analyzer saw the merge, in which the base has added two lines at the top.
    let warning = |line| {
        report(json!({}), json!({"message": {"text": "odd @someone"}}), json!({"uri": "ring.c"}), line + 2).to_string()
    };
    for (line, comments) in [(SLIP_LINE as usize, 0), (line_of(&text, "dst->y ="), 1)] {
        job.origin.write("../found.sarif", warning(line));
        job.review("--repair ../found.sarif").exits(0);
        assert_eq!(job.comments().len(), comments);
    }
    let body = job.comments()[0]["body"].as_str().unwrap().to_owned();
    assert!(body.contains("suggestion\n") && body.contains("src->y - margin") && !body.contains(" @someone"), "{body}");
}

/// A history in which every fix adds `+ 1` to an allocation.
fn history() -> Repo {
    let repo = Repo::empty();
    for i in 0..12 {
        let function = |size: &str| {
            format!("char *copy{i}(const char *s{i})\n{{\n    return fill(make(len(s{i}){size}), s{i});\n}}\n")
        };
        repo.commit(&format!("{i}.c"), function(""));
        repo.stage(format!("{i}.c"), function(" + 1"));
        repo.git("commit -q -m 'Fix an overflow'");
    }
    repo
}

#[test]
fn a_transformer_learns_the_fixes_that_were_mined() {
    let repo = history();
    repo.write("../held", "copy0\n");
    let fixes = repo.run("mine --edits --hold-out ../held").exits(0).out;
    assert!(fixes.lines().count() == 11 && !fixes.contains("copy0") && fixes.contains(r#""cwe":119"#));
    repo.write("../fixes", &fixes);
    repo.write("new.c", "char *twin(const char *text)\n{\n    return fill(make(len(text)), text);\n}\n");
    let train = "train --fixes ../fixes --hidden 32 --batch 256 --rate 0.01";
    repo.run(&format!("{train} --tokens 1 --out ../blank")).exits(0);
    assert!(
        repo.run("repair new.c:3 --model ../blank --transformer-only").exits(0).out.contains("no patch is credible")
    );
    repo.run("repair new.c:3 --model ../blank --transformer-only --apply").refuses("no patch is credible");
    repo.run(&format!("{train} --tokens 8000 --out ../m")).exits(0);
    repo.run("repair new.c:3 --model ../m --transformer-only --apply").exits(0);
    assert!(repo.read("new.c").contains("make(len(text) + 1)"));
    assert!(repo.run("replay --repairs=../m").exits(0).out.contains("100.0%"));
    repo.write("../fixes", fixes.replacen(r#""end":"#, r#""end":9"#, 1));
    assert!(repo.run(&format!("{train} --out ../m")).exits(2).err.contains("fixes:1: the fix is damaged"));
}

/// An encoder of one layer with random weights, laid out as on Hugging Face.
fn write_encoder(repo: &Repo) {
    let sizes = json!({"num_hidden_layers": 1, "num_attention_heads": 2, "layer_norm_eps": 1e-5, "bos_token_id": 0, "eos_token_id": 2, "pad_token_id": 1});
    repo.write("../encoder/config.json", sizes.to_string());
    repo.write(
        "../encoder/vocab.json",
        Value::Object(('!'..='~').zip(3..).map(|(c, id)| (c.into(), json!(id))).collect()).to_string(),
    );
    repo.write("../encoder/merges.txt", "#version: 0.2\n");
    let mut tensors = std::collections::HashMap::new();
    let mut add = |name: String, size: &[usize]| {
        tensors.insert(
            format!("roberta.{name}"),
            candle_core::Tensor::randn(0f32, 0.5, size, &candle_core::Device::Cpu).unwrap(),
        )
    };
    ["word", "position", "token_type"]
        .iter()
        .for_each(|table| _ = add(format!("embeddings.{table}_embeddings.weight"), &[140, 8]));
    for part in ["weight", "bias"] {
        ["embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"]
            .iter()
            .for_each(|layer| _ = add(format!("{layer}.LayerNorm.{part}"), &[8]));
        for dense in [
            "attention.self.query",
            "attention.self.key",
            "attention.self.value",
            "attention.output.dense",
            "intermediate.dense",
            "output.dense",
        ] {
            add(format!("encoder.layer.0.{dense}.{part}"), if part == "bias" { &[8] } else { &[8, 8] });
        }
    }
    candle_core::safetensors::save(&tensors, repo.path.join("../encoder/model.safetensors")).unwrap();
}

#[test]
fn a_pretrained_encoders_vectors_are_computed_once() {
    let repo = history();
    write_encoder(&repo);
    repo.shell("bothways mine --edits > ../fixes").exits(0);
    let train = "train --fixes ../fixes --hidden 32 --embeddings ../encoder --out ../m";
    repo.run(train).exits(0);
    repo.run("repair 1.c:3 --model ../m").exits(0);
    repo.shell(&format!("rm ../encoder/model.safetensors && bothways {train}")).exits(0);
    repo.run("repair 1.c:3 --model ../m").refuses("cannot use the encoder");
}

#[test]
fn applying_a_repair_twice_adds_its_line_once() {
    let repo = Repo::plain();
    repo.write("a.c", LEAKY);
    repo.write(
        "found.sarif",
        report(json!({}), json!({"message": {"text": "leak"}}), json!({"uri": "a.c"}), 13).to_string(),
    );
    for command in ["repair a.c:13 --cwe 401 --apply", "repair --sarif found.sarif --apply"] {
        repo.write("a.c", LEAKY);
        repo.run(command).exits(0);
        let once = repo.read("a.c");
        assert_eq!(once.matches("free(copy);").count(), LEAKY.matches("free(copy);").count() + 1);
        assert!(repo.run(command).err.contains("left a.c:13"));
        assert_eq!(repo.read("a.c"), once);
    }
}
