use super::*;
use crate::data::random;

fn read(text: &str) -> String {
    load(text).map_or_else(|mistake| mistake.to_string(), |value| value.repr())
}

#[test]
fn scalars_have_salts_meanings() {
    assert_eq!(
        read("[yes, OFF, y, tRUE, ~, None, '1']"),
        "[True, False, 'y', 'tRUE', None, 'None', '1']"
    );
    assert_eq!(
        read("[0644, 089, -010, 0x1F, 0b11, 1_000, 22:22, 80:80]"),
        "[644, '089', -8, 31, 3, 1000, 1342, '80:80']"
    );
    assert_eq!(
        read("[1.10, 1e3, 1.0e+3, 1.0e3, .5, 5., 1.2.3, -.inf]"),
        "[1.1, '1e3', 1000.0, '1.0e3', 0.5, 5.0, '1.2.3', -inf]"
    );
    assert_eq!(
        read("[2024-01-31, !!str 1, !!float 1, 12345678901234567890]"),
        "['2024-01-31', '1', 1.0, 12345678901234567890]"
    );
}

#[test]
fn merged_keys_come_first_and_give_way_to_a_maps_own() {
    assert_eq!(
        read("- &a {x: 1, y: 2}\n- {z: 0, <<: *a, y: 3}"),
        "[{'x': 1, 'y': 2}, {'x': 1, 'z': 0, 'y': 3}]"
    );
}

#[test]
fn a_key_written_twice_is_named_with_its_line() {
    assert_eq!(
        read("a: 1\nb: 2\na: 3"),
        "line 3, column 1: found conflicting ID 'a'"
    );
}

#[test]
fn a_file_may_have_a_byte_order_mark_crlf_and_no_last_newline() {
    assert_eq!(read("\u{feff}a: |\r\n  x\r\n  y"), r"{'a': 'x\ny'}");
}

#[test]
fn block_text_may_end_in_a_line_of_spaces() {
    assert_eq!(read("a: |+\n  x\n  "), r"{'a': 'x\n'}");
    assert_eq!(read("a: |\n  x\n    "), r"{'a': 'x\n  '}");
}

#[test]
fn what_libyaml_forgives_is_read() {
    assert_eq!(
        read("a:\n  b: [1,\n2]\n  c: 'x\ny'\n  d:\t[e:f]"),
        "{'a': {'b': [1, 2], 'c': 'x y', 'd': ['e:f']}}"
    );
}

#[test]
fn a_no_break_space_near_a_mistake_is_named() {
    let mistake = load("web:\n  host:\u{a0}example\n  user: ops\n").unwrap_err();
    assert!(
        mistake
            .message
            .ends_with("(line 2 has a no-break space, which is no space to YAML)"),
        "{}",
        mistake.message
    );
    assert!(load("title: a\u{a0}b\n").is_ok());
}

#[test]
fn a_tag_before_a_comma_is_refused_unless_it_is_text() {
    assert!(read("[!root, admin]").contains("needs quotes"));
    assert!(read("password: !abc,def").contains("needs quotes"));
    assert_eq!(read("['!root,', a !b, c]"), "['!root,', 'a !b', 'c']");
}

#[test]
fn the_outline_gives_the_line_of_each_key() {
    let (_, outline) = load_outlined("a:\n  - 1\n\nb:\n  c: 2\n", &mut |_| None).unwrap();
    assert_eq!(
        [
            outline.children[1].line,
            outline.children[1].children[0].line
        ],
        [4, 5]
    );
}

#[test]
fn deep_nesting_and_swelling_aliases_are_refused() {
    assert!(read(&"[".repeat(5000)).contains("nested more than 100 deep"));
    let chain: String = (0..200)
        .map(|n| format!("- &n{} [*n{n}]\n", n + 1))
        .collect();
    assert!(read(&format!("- &n0 x\n{chain}")).contains("nested more than 100 deep"));
    let bomb: String = (0..40)
        .map(|n| format!("- &n{} [*n{n}, *n{n}]\n", n + 1))
        .collect();
    assert!(read(&format!("- &n0 x\n{bomb}")).contains("aliases expand"));
}

#[test]
fn words_of_the_command_line_keep_their_text_unless_plainly_typed() {
    let words = [
        "5", "a: b", "{a: b}", "- a", "echo # x", "1_0", "None", "'q'", "*", "|",
    ]
    .map(|word| argument(word).repr());
    assert_eq!(
        words,
        [
            "5",
            "'a: b'",
            "{'a': 'b'}",
            "'- a'",
            "'echo # x'",
            "'1_0'",
            "None",
            "'q'",
            "'*'",
            "'|'"
        ]
    );
}

#[test]
fn dumps_look_like_pyyamls() {
    let value = load("{z: [1, 'no', null], a: {é: '0644', e: '', f: 1.0e+20}}").unwrap();
    assert_eq!(
        dump(&value, Flow::Always),
        "{z: [1, 'no', null], a: {é: '0644', e: '', f: 1.0e+20}}\n"
    );
    assert_eq!(
        dump(&value, Flow::Innermost),
        "z: [1, 'no', null]\na: {é: '0644', e: '', f: 1.0e+20}\n"
    );
    assert_eq!(
        dump(&value, Flow::Never),
        "z:\n- 1\n- 'no'\n- null\na:\n  é: '0644'\n  e: ''\n  f: 1.0e+20\n"
    );
}

#[test]
fn what_is_dumped_loads_as_it_was() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..1000 {
        let value = random::value(&mut rng, 3);
        for flow in [Flow::Never, Flow::Innermost, Flow::Always] {
            let text = dump(&value, flow);
            assert_eq!(load(&text).unwrap(), value, "{text}");
        }
        let text = random::text(&mut rng);
        assert_eq!(
            load(&double_quoted(&text, rng.bool())).unwrap(),
            Value::Str(text)
        );
    }
}

#[test]
fn any_text_loads_or_is_refused_with_a_line_inside_it() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..20_000 {
        let text = random::text(&mut rng);
        if let Err(mistake) = load(&text) {
            assert!(
                mistake.line <= text.matches(['\n', '\r']).count() + 2,
                "{text:?}: {mistake}"
            );
        }
    }
}
