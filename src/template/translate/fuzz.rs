use super::translate;
use crate::data::Map;
use crate::data::fuzz::Parser;
use crate::template::syntax::Syntax;

inventory::submit! {
    Parser {
        name: "jinja",
        seeds: &[
            b"{% for a, b in x.items() if a is not none recursive %}{{ loop(b[1:-1]) }}\n{% else %}{% endfor %}",
            b"{%- macro m(a, b=[1, (2,), {'c': 3}]) %}{{ caller(*a, **b) }}{% endmacro %}\n{% call(z) m(1) %}{% endcall %}",
            b"{% from 'a' import b as c with context %}{% import_yaml 'd' as e %}{% include ['f'] ignore missing %}",
            b"{% load_json as a %}{}{% endload %}{% set n.b | trim %}\n{% endset %}{% do a.append(1 ** -2 // 3) %}",
            b"{% extends 'a' %}{% block b scoped %}{% with c = 'd' ~ e|f(g=1) if 1 < h <= 2 else not i %}{% endwith %}{% endblock %}",
            b"{% if a in b %}{% raw %}{{{% endraw %}{% elif c %}{# d #}{% filter e %}{% endfilter %}{% endif %}",
            b"#jinja2: {\"variable_start_string\": \"<<\", \"line_statement_prefix\": \"%\"}\n% set a = 1\n<< a >>",
        ],
        check,
    }
}

fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input).replace("\r\n", "\n");
    let (syntax, text) = Syntax::of(&Map::new(), true).with_header(text);
    let Ok(config) = syntax.config() else { return };
    if let Ok(translation) = translate(&text, config) {
        // Errors name the translation's lines, so it may not have more than the template.
        assert!(translation.source.matches('\n').count() <= text.matches('\n').count());
        let _ = minijinja::Environment::empty().template_from_str(&translation.source);
    }
}
