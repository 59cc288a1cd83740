# Model-written. `record` asks Salt for the answers, and `cargo test` compares brine's with them.
files:
  app/lib: "{% set seen = local | default('unseen') %}{% set shared = [] %}{% macro shout(w) %}{{ w | upper }}{{ seen }}{% endmacro %}text\n"
  app/sub/where: "{% set here = [tpldir, tplfile] %}{% from './near' import near %}"
  app/sub/near: "{% set near = tpldir ~ tplfile %}"
  app/part: "{{ n | default('none') }}{% set leak = 1 %}\n"
  app/layout: "<{% block a %}A{% endblock %}|{% block b %}B{% endblock b %}|{{ self.a() }}>"
  app/data.yaml: "a: {{ 1 + 1 }}\nb: [on, 010]\nl: {{ local | default(0) }}\n"
  app/data.json: '{"k": [1.5, null]}'
snippets:
  - |-
    {{ none }} {{ true }} {{ 1.0 }} {{ 10 / 4 }} {{ -7 // 2 }} {{ -7 % 3 }} {{ 7 % -3 }} {{ 2 ** 70 }} {{ 2 ** -1 }} {{ 1e16 }} {{ 0.00001 }} {{ 7.5 // 2 }} {{ -7.5 % 2 }} {{ +1 }} {{ -2 ** 2 }} {{ 1_000 }} {{ 0x1f }}
  - |-
    {{ [1, 'a', none] }} {{ (1,) }} {{ () }} {{ 1, 2 }} {{ {'z': 1, 3: {'k': [none]} } }} {{ {'t': 'a\nb', 'l': ['a\nb', {'é': 'é\t'}]} }} {{ {'t': 'a\nb'} | string }}
  - |-
    {{ 'a\/b\d\x41\u00e9\101\a' }} {{ 'a' "b" }} {{ "}} %}" }} { {{ 1 }}} {% raw %}{{ a }}{#{% endraw %}{{ 1 }}
  - |-
    {{ 1 + 'a' }}
  - |-
    {{ 1 / 0 }}
  - |-
    {{ 1 < 'a' }}
  - |-
    {{ nope }}
  - |-
    {{ nope.x is defined }}
  - |-
    {% if nope %}{% endif %}
  - |-
    {% for x in nope %}{% endfor %}
  - |-
    {{ nope == 1 }}
  - |-
    {{ nope ~ 'a' }}
  - |-
    {{ [nope] | json }}
  - |-
    {{ nope | length }}
  - |-
    {% for x in none %}{% endfor %}
  - |-
    {{ {}.a.b | default(1) }}
  - |-
    {% set x = nope %}{{ x is defined }} {{ x | d(1) }} {{ nope is mapping }} {{ nope is none }} {{ nope is sequence }} {{ [nope] }} {{ none.x is defined }} {{ 1 or nope }} {{ 0 and nope }} {{ [][0] | d(2) }}
  - |-
    [{{ 'a' if false }}] [{{ ('a' if false) ~ 'b' }}] {{ ('a' if false) is defined }} {{ 1 if 0 else 2 if 0 else 3 }} {{ not 1 in [2] }} {{ not 0 and 5 }}
  - |-
    {{ [1 == 1.0, 1 == true, '1' == 1, [1, 2] < [1, 3], 1 < 2 < 2, (1, 2) == [1, 2], {'a': 1, 'b': 2} == {'b': 2, 'a': 1}, none == none, [3008, 4] >= [2018, 3, 0], 'a' in 'cat', 1 not in (1,)] }}
  - |-
    {{ 'a' ~ 1 + 2 ~ 'b' if false else 'a' ~ 2 * 3 }} {{ -1 | abs }} {{ 1 + 2 | string | length }} {{ 'ab' * 2 }} {{ 2 * [1] }} {{ (1,) + (2,) }} {{ true + 1 }}
  - |-
    {% set l = [1, 2, 3, 4] %}{{ l[1:] }} {{ l[:-1] }} {{ l[::-2] }} {{ l[9:] }} {{ l[-9:2] }} {{ l[3:0:-1] }} {{ l[-1] }} {{ l.0 }} {{ 'héllo'[1:3] }} {{ 'abc'[::-1] }} {{ (1, 2)[:1] }} {{ [[1, [2]]].0.1.0 }}
  - |-
    {% set d = {'items': 1, 'a': 2, 1: 3} %}{{ d['items'] }} {{ d.items is callable }} {{ d.a }} {{ d[1] }} {{ d.1 }} {{ d['keys'] is defined }} {{ d | attr('a') is defined }} {{ d.get(true) }}
  - |-
    {% set a = {'i': {} } %}{% set b = a %}{% set c = a.copy() %}{% do b.update({'x': 1}, y=2) %}{% do c.i.update([('k', 1)]) %}{{ a }} {{ c }} {{ a.pop('x') }} {{ a.pop('q', 5) }} {{ a.popitem() }} {{ a.setdefault('l', []).append(1) }} {{ a }} {{ a.values() | list }}
  - |-
    {% set l = [3, 1] %}{% for n in range(2) %}{% do l.append(n) %}{% endfor %}{% do l.extend((7, 8)) %}{% do l.insert(-1, 9) %}{% do l.insert(99, 5) %}{% do l.remove(1) %}{{ l }} {{ l.pop() }} {{ l.pop(0) }} {{ l.index(7) }} {{ l.count(1) }}{% do l.sort(reverse=true) %} {{ l }}
  - |-
    {% for n in [1, 2] %}{% set l = [] %}{% do l.append(n) %}{{ l }}{% endfor %}
  - |-
    {% set t = 0 %}{% for n in [1, 2] %}{{ seen | d('-') }}{% set t = t + n %}{% set seen = n %}{{ t }}{% endfor %}{{ t }}{% if 1 %}{% set u = 1 %}{% endif %}{{ u }}
  - |-
    {% set ns = namespace(t=0) %}{% for n in [1, 2] %}{% set ns.t = ns.t + n %}{% endfor %}{% set ns.b %}x{% endset %}{{ ns.t }}{{ ns.b }}{{ ns['t'] }}
  - |-
    {% set d = {} %}{% set d.x = 1 %}
  - |-
    {% set a, (b, c) = 1, [2, 3] %}{% set p, q = 'xy' %}{% set t = 1, 2 %}{{ a }}{{ b }}{{ c }}{{ q }}{{ t }}{% for k, v in {'k': 1}.items() %}{{ k }}{{ v }}{% endfor %}{% for x in 1, 2: %}{{ x }}{% endfor %}
  - |-
    {% set a, b = [1] %}
  - |-
    {% set x = 1 %}{% with x = 2, y = x %}{{ x }}{{ y }}{% set z = 1 %}{% endwith %}{{ x }}{{ z is defined }}{% with %}a{% endwith %}
  - |-
    {% set b | upper | trim %} a{% set inner = 1 %} {% endset %}{{ b }}{{ inner is defined }}{% filter replace('a', 'o') | upper %}banana{% endfilter %}
  - |-
    {% for c in 'aab' %}{{ loop.index0 }}{{ loop.revindex }}{{ loop.cycle('x', 'y') }}{{ loop.previtem | d('^') }}{{ loop.nextitem | d('$') }}{{ loop.changed(c) }}{{ ',' if not loop.last }}{% endfor %}
  - |-
    {% for n in range(9) if n != 2 %}{% if n is odd %}{% continue %}{% elif n > 4 %}{% break %}{% endif %}{{ n }}/{{ loop.length }}{% endfor %}{% for n in [] %}{% else %}none{% endfor %}
  - |-
    {% for n in [1, [2, [3]]] recursive %}{% if n is iterable %}({{ loop(n) }}){% else %}{{ n }}@{{ loop.depth }}{% endif %}{% endfor %}{% for a in 'x' %}{% set outer = loop %}{% for b in 'yz' %}{{ outer.index }}{% endfor %}{% endfor %}
  - |-
    {% macro m(a, b='d', c=a ~ a) %}{{ [a, b, c, varargs, kwargs] }}{% endmacro %}{{ m(1) }}{{ m(1, none, 3, 4, k=5) }}{{ m(*[1], **{'c': 2}) }}
  - |-
    {% macro m(a) %}{{ a is defined }}{% endmacro %}{{ m() }}{{ m(1) is string }}{{ m is callable }}
  - |-
    {% macro m(a) %}{% endmacro %}{{ m(1, 2) }}
  - |-
    {% macro m(a) %}{% endmacro %}{{ m(b=2) }}
  - |-
    {% set g = 1 %}{% macro m() %}{% set g = g + 1 %}{{ g }}{{ later }}{{ other() }}{% endmacro %}{% macro other() %}o{{ n | d('') }}{% endmacro %}{% set later = 'L' %}{% for n in [1] %}{{ m() }}{% endfor %}{{ g }}
  - |-
    {% macro each(l) %}{% for i in l %}{{ caller(i, loop.index) }}{% endfor %}{% endmacro %}{% for o in 'z' %}{% call(i, n) each('pq') %}{{ i }}{{ n }}{{ o }}{{ loop.index }}{% endcall %}{% endfor %}
  - |-
    {% macro box() %}[{{ caller() if caller is defined else '-' }}]{% endmacro %}{{ box() }}{% call box() %}a{% call box() %}b{% endcall %}{% endcall %}
  - |-
    {% macro m(kwargs, caller=1, self=2) %}{{ kwargs }}{{ caller }}{% endmacro %}{{ m(3) }}
  - |-
    {% set local = 'seen' %}{% import 'app/lib' as bare %}{% import 'app/lib' as full with context %}{{ bare.seen }} {{ full.seen }} {{ bare.shout('a') }} {{ full }} {{ bare.nope is defined }}
  - |-
    {% from 'app/lib' import shared, shout as s %}{% do shared.append(1) %}{% from 'app/lib' import shared as again %}{% from 'app/lib' import shared as fresh, nope with context %}{{ again }}{{ fresh }}{{ nope is defined }}{{ s('x') }}
  - |-
    {% from 'app/sub/where' import here %}{{ here }} {{ tpldir }}{% from './near' import near %} {{ near }}
  - |-
    {% from './lib' import seen %}{% from 'app/sub/where' import here with context %}{{ seen }}{{ here }}
  - |-
    {% macro m(local) %}{% from 'app/lib' import seen with context %}{{ seen }}{% include 'app/part' %}{% endmacro %}{% set n = 5 %}{{ m('arg') }}
  - |-
    {% for n in [1] %}{% include 'app/part' %}|{% include 'app/part' without context %}|{% endfor %}{% include ['lost', 'app/part'] %}{% include 'lost' ignore missing %}{{ leak is defined }}
  - |-
    {% include 'lost' %}
  - |-
    {% include '../../etc/passwd' %}
  - |-
    {% extends 'app/layout' %}{% set v = 'V' %}dropped{% block b %}{{ super() }}{{ v }}{% endblock %}
  - |-
    {% set local = 7 %}{% import_yaml 'app/data.yaml' as y %}{% import_yaml 'app/data.yaml' as z with context %}{% import_json 'app/data.json' as j %}{% import_text 'app/lib' as t %}{{ y }}{{ z.l }}{{ j }}{{ t }}
  - |-
    {% load_yaml as y %}a: [{{ 1 }}]{% endload %}{% load_json as j %}{"a": true}{% endload %}{% load_text as t %}a: 1{% endload %}{{ y }}{{ j }}{{ t }}{% profile as 'p' %}x{% endprofile %}
  - |-
    a  {#- c -#}  b  {{- 'c' }}  {%+ if 1 +%} d {%- endif -%}  e
  - |-
    {% set t = 'Web-01.Ex.org' %}{{ [t.strip('Wgr'), ' a '.lstrip(), t.removeprefix('Web'), t.split('.', 1), t.rsplit('.', 1), ' a  b c '.split(), ' a  b c '.split(none, 1), ' a  b c '.rsplit(none, 1), ''.split(','), ''.split(), 'a\r\nb\n'.splitlines(), t.partition('.'), t.rpartition('@')] }}
  - |-
    {% set t = "it's é-b c" %}{{ [t.title(), t | title, t.capitalize(), t.swapcase(), t.find('b'), t.find('s', 4), t.rfind(' '), t.count(' '), t.startswith(('x', 'it')), t.endswith('b', 0, -2), 'A1'.isupper(), '1'.islower(), ''.isdigit(), t.encode().decode()] }}
  - |-
    {{ ['a.b.c'.replace('.', '_', 1), '/'.join('ab'), '-7'.zfill(4), 'a'.ljust(3, '.'), 'a'.center(4), 'ab'.center(5), 'é'.encode('utf-8')] }}
  - |-
    {{ ','.join([1]) }}
  - |-
    {{ ['%s:%d' % ('h', 80.5), '%05.1f|%-4s|%03d|%x|%o|%%|%+d|%5s|%.2s|%e|%g' % (2.26, 'a', 7, 255, 8, 1, none, 'abc', 1234.5, 0.5), '%(k)s' % {'k': 'v'}, '%s' % [1, 'a'], '%r' % 'q', '%*d' % (3, 1), '%s' % 1.0, '%s=%s' | format('a', true), '%(a)s' | format(a=1)] }}
  - |-
    {{ '%s %s' % 'a' }}
  - |-
    {{ '%d' % '1' }}
  - |-
    {{ 'a' % 1 }}
  - |-
    {{ ['{}:{}'.format('h', none), '{1}{0}'.format('a', [1]), '{n:>4}|{n:<4}|{n:04d}|{f:.2f}|{n:^5}|{n:#x}|{f}'.format(n=7, f=1.5), '{0[k]}{1[0]}'.format({'k': 'v'}, 'z'), '{!r}'.format('q'), '{:,}'.format(1234567), '{{{}}}'.format(1), '{:{w}}|'.format('a', w=3), '{:*<3}'.format('é')] }}
  - |-
    {% set u = [{'n': 'bo', 'i': 3, 'g': 'x'}, {'n': 'Cy', 'i': 1, 'g': 'y'}, {'n': 'al', 'i': 2, 'g': 'x', 's': 1}] %}{{ u | map(attribute='n') | sort }} {{ u | sort(attribute='g,i', reverse=true) | join(',', attribute='n') }} {{ u | selectattr('s', 'defined') | list | length }} {{ u | rejectattr('g', '==', 'x') | map(attribute='s', default=0) | list }} {{ u | sum('i') }} {% for g in u | groupby('g') %}{{ g.grouper }}{{ g.list | length }}{% endfor %}
  - |-
    {{ [{'b': 1, 'C': 0, 'a': 2} | dictsort, {'b': 1, 'C': 0} | dictsort(true), {'a': 2, 'b': 1} | dictsort(by='value', reverse=true), {'a': 1} | items | list, {'b': 1, 'a': 2} | sort, {'b': 1, 'a': 2}.items() | sort] }}
  - |-
    {{ [1, 'a'] | sort }}
  - |-
    {{ [[0, 1, ''] | select | list, none | select | list, ['ab', 'ba'] | select('match', 'a') | list, [1, 2] | reject('in', [1]) | list, ['a'] | map('upper') | map('replace', 'A', 'b') | list, 'y' if [] | select else 'n'] }}
  - |-
    {{ ['12' | int, ' 1.9' | int, 'x' | int(7), 'ff' | int(base=16), '0x1f' | int(0, 16), none | int, true | int, -1.9 | int, '2' | float, 'x' | float, 2.5 | round, 2.675 | round(2), 2.11 | round(1, 'ceil'), 15 | round(-1), 3 | round, 1500 | filesizeformat, 1048576 | filesizeformat(true), '2 GB' | human_to_bytes] }}
  - |-
    {{ [[1, 2, 3] | batch(2, 0) | list, [1, 2, 3, 4] | slice(3) | list, 'ab' | reverse, [1, 2] | reverse | list, 'ab' | last, range(5, 0, -2) | list, [1, none] | join('-'), dict([('a', 1)], b=2), [] | first | d('e'), {'a': 1} | first, 'é' | length] }}
  - |-
    {{ ['a b&c/é' | urlencode, {'a b': 'c/d'} | urlencode, '<a\'">' | e | string, 'one two three four' | truncate(9), 'onetwothreefourfive' | truncate(9, true), 'a b, c' | wordcount, 'xax' | trim('x')] | join('|') }}
  - |-
    {{ 'aaa bbb  ccc well-known dddddddddddd e\n\n  f g' | wordwrap(7) }}|{{ 'aaaaaaaaaa b' | wordwrap(4, false, '#') }}
  - |-
    {{ 'a\n\nb\n' | indent(2) }}|{{ 'a\n\nb' | indent(2, true, true) }}|{{ 'a\nb' | indent('> ') }}|{{ '' | indent(2, true) }}|
  - |-
    {{ 1 | indent }}
  - |-
    {{ ['a' is sequence, {} is sequence, 1 is iterable, true is number, 1 is sameas true, false is sameas false, none is sameas none, 6 is divisibleby 3, 1 is in [1], [] is list, () is list, 1 is not string, true is integer, 2 is gt 1, 'a' is lower] }}
  - |-
    {% set v = {'z': [1, 'two', none, true], 'a': {'é': 'no', 'mode': '0644', 'e': '', 'd': '2024-01-31', 'n': 'a\nb'}, 'm': 1.5e30} %}{{ v | yaml }}|{{ v | yaml(false) }}|{{ v | yaml(none) }}|{{ v | json }}|{{ v | tojson }}|{{ v.z | json(indent=2) }}|{{ v | json(false) }}
  - |-
    {{ 'word' | yaml }} {{ 'a: b' | yaml }} {{ none | yaml }} {{ {} | yaml(false) }} {{ odict([('b', 1), ('a', 2)]) | yaml }} {{ (['lorem ipsum'] * 12) | yaml }} {{ ('é word ' * 20) | yaml }} {{ {'b': 1, 'a': [2]} | dict_to_sls_yaml_params }}
  - |-
    {{ "<'&é" | tojson }} {{ 'a "b"\n\\é' | yaml_dquote }} {{ "it's\nx" | yaml_squote }} {{ 5 | yaml_dquote }} {{ none | yaml_encode }} {{ 'true' | yaml_encode }} {{ 1e20 | yaml_encode }} {{ {'b': 1, 'a': 2} | python }}
  - |-
    {% set d = {'a': {'b': [10, {'c': 'deep'}], 80: 1} } %}{{ [d | traverse('a:b:1:c'), d | traverse('a:b:c'), d | traverse('a:80'), d | traverse('a:x', 'dflt'), d | traverse('a/b/0', delimiter='/'), none | traverse('a')] }}{% do (d | traverse('a')).update(n=1) %}{{ d.a.n }}
  - |-
    {{ ['web-01' | regex_search('([a-z]+)-(\\d+)'), 'web' | regex_search('\\d'), 'WEB' | regex_search('e', ignorecase=true), 'web' | regex_match('(w)e(x)?'), 'a-b' | regex_replace('-(\\w)', '_\\1\\1'), 'a\nb' | regex_replace('^', '#', multiline=true), 'a.b c' | regex_escape] }}
  - |-
    {{ [['yes', 'on', 1, none, [0], 1.5] | map('to_bool') | list, [3, 1, 3] | unique, [1, 2] | intersect([2]), [1, 2] | difference([2]), [1, 2] | union([2, 3]), [1, 2] | symmetric_difference([2, 3]), [1, [none, [3]]] | flatten, [1, [2, [3]]] | flatten(1), [1, 2] | avg, [3, 1] | min, '1.5' | to_num, 'a' | sequence] }}
  - |-
    {{ [[1, 2] | zip('ab') | list, [1] | zip_longest([2, 3], fillvalue=0) | list, 'ab' | product([1]) | list, [1, 2, 3] | combinations(2) | list, [1, 2] | permutations | list, [1, 2] | compress([0, 1]) | list, [1, 0] | exactly_one_true, 'a' | substring_in_list(['cat']), [1] | compare_lists([2]), {'a': 1} | compare_dicts({'a': 2}), {'a': 1} | to_entries | from_entries] }}
  - |-
    {{ ['192.0.2.1' | is_ip, '192.0.2.256' | is_ip, '::1' | is_ipv4, ['10.0.0.1', 'x', '::1', '8.8.8.8/8'] | ipv4, ['10.0.0.1', '8.8.8.8'] | ipaddr('public'), 'x' | ipaddr, '192.0.2.1/30' | network_hosts, '192.0.2.0/28' | network_size, '10.0.0.1' | ip_host, '::1' | ipwrap, ['10.0.0.1', '11.0.0.1'] | filter_by_networks(['10.0.0.0/8'])] }}
  - |-
    {{ ['é' | md5, 'é' | sha1, 'é' | sha256, 'é:x' | base64_encode, 'w6k6eA==' | base64_decode, 'x' | uuid, 'm' | hmac_compute('k'), "it's a" | quote, '' | quote, '/etc' | path_join('a/../b', '/c'), 'oneHTTPTwo' | to_snake_case, 'one_two' | to_camelcase, '2002-12-25' | strftime('%d.%m.%y'), 'a b' | method_call('split')] }}
  - |-
    {{ {} | set_dict_key_value('a:b', 1) | append_dict_key_value('a:l', 2) | extend_dict_key_value('a:l', [3]) | update_dict_key_value('a', {'c': 3}) }}
  - |-
    {% set j = joiner('+') %}{% set c = cycler(1, 2) %}{% for n in 'abc' %}{{ j() }}{{ c.next() }}{{ c.current }}{% endfor %}
  - |-
    {{ ['web1' | check_whitelist_blacklist(whitelist=['web*']), 'web1' | check_whitelist_blacklist(blacklist=['w.b1']), 'db' | check_whitelist_blacklist(whitelist=['web*'])] }}
  - |-
    {{ [('sh' | which).endswith('/sh'), 'no-such-program' | which, 'root' | get_uid, '/dev/null' | file_hashsum('md5'), '/dev/null' | is_empty, '/etc/passwd' | is_empty, '/etc/passwd' | is_text_file, '/etc/passwd' | is_bin_file, '/bin/sh' | is_bin_file] }}
  - |-
    {{ [12 | random_str | length, 9 | random_hash | length, 0 | random_hash('sha1'), 'AC:DE:48' | gen_mac | regex_replace('[0-9A-F]', 'x'), [3, 1, 2] | random_shuffle | sort, [3, 1, 2] | random_sample(2) | length] }}
  - |-
    {{ raise('stop') }}
  - "a\n{% if 1 %}\n b\n  {% endif %}\n\n"
  - "#jinja2: {\"trim_blocks\": true, \"lstrip_blocks\": true}\na\n  {% if 1 %}\n b\n  {% endif %}\nc\n"
  - "#jinja2: {\"variable_start_string\": \"[[\", \"variable_end_string\": \"]]\"}\n{{ a }} [[ 1 + 1 ]]"
  - "a\r\n{{ 1 }}\r\nb"
  - |-
    {{ [3, 1, 2, 9] | random_shuffle(seed='a') }} {{ range(100) | list | random_sample(3, 'web1') }} {{ range(100) | list | random_sample(9, seed='x') }} {{ range(80) | list | random_sample(7, 'é') }}
  - |-
    {{ 'Main &raquo;\t<em>A&amp;b</em> <!-- a > b --> &#65; &nope; < c' | striptags }}
  - |-
    {{ 'see (www.a.org/x_(y)), http://10.0.0.1:80/a?b&c. <a@b.cc> mailto:c@d.ee example.com example.xyz tel:1\nhttps://[::1]/' | urlize }}
  - |-
    {{ 'https://example.com/long/path tel:12 tel:' | urlize(12, true, target='_blank', rel='me', extra_schemes=['tel:']) }}
  - |-
    {{ {'root': {'a': 1, 'q': 'x"<&', 'kid': [{'id': 1}, {'id': 2, 'deep': {'n': none}}], 'word': ['one', 'a&b', '2.5'], 'empty': {} } } | xml }}
  - |-
    {{ {'root': 'text'} | xml }}
  - |-
    {{ 'text' | xml }}
  - |-
    {{ ['+--+', '| Id | User | Time |', '+--+', '| 7 | root | 0.5 |', '', '| 8 | www | NULL |', '+--+'] | mysql_to_dict('User') }}
  - |-
    {{ ['00:11:22:aa:BB:55' | mac_str_to_bytes | list, '001122334455' | mac_str_to_bytes | length] }}
  - |-
    {{ '00:11' | mac_str_to_bytes }}
  - |-
    {{ ['127.0.0.1' | dns_check(1), 'localhost' | dns_check(1, ipv6=false), '/nonexistent' | list_files] }}
  - |-
    {{ lipsum(2, false, 5, 6).split() | length }} {{ lipsum(1)[:3] }} {{ show_full_context().tpldir }}
  - |-
    {% set d = {'z': {'n': 3, 't': ['b', 'a']}, 'a': {'n': 0, 't': []}, 'l': [{'k': 'y', 'v': 2}, {'k': 'x', 'v': 1.5}, {'k': 'w', 'v': 2}, {'o': none}], 'm': [[1, 2], 3, [[4]]]} %}{% for q in ['*.n', 'keys(@)', 'values(z)', 'l[*].k', 'l[?v > `1.5`].k | [0]', 'l[?k == `x`].v', "l[?k >= 'x'].k", 'l[].{z: k, a: v}', 'l[-1]', 'l[9]', 'm[]', 'm[][]', 'm[::-1]', 'm[1:]', 'm[-9:9:2]', 'z.[n, t[0]]', 'nope.[a]', "a.n || 'x'", "a.t || 'x'", "a.t && 'x'", '!a.n', 'l[?!k]', '"z".n', '`{"a": [1]}`.a', 'z[0]', 'z.n[*]'] %}{{ d | json_query(q) | tojson }} {% endfor %}
  - |-
    {% set d = {'z': {'n': 3, 't': ['b', 'a']}, 'a': {'n': 0, 't': []}, 'l': [{'k': 'y', 'v': 2}, {'k': 'x', 'v': 1.5}, {'k': 'w', 'v': 2}, {'o': none}], 'm': [[1, 2], 3, [[4]]]} %}{% for q in ['sort(z.t)', 'sort_by(l[:3], &v)[].k', 'max_by(l[:3], &v).k', 'min_by(l[:3], &k).k', 'max(l[].v)', 'min(a.t)', 'sum(l[].v)', 'sum(m[0])', 'avg(m[0])', 'map(&k, l)', "join(', ', z.t)", "length('é')", 'merge(z, a)', 'not_null(x, a.n)', 'reverse(z.t)', 'to_string(z)', "to_number('1.5')", "to_number('7')", "to_number('x')", 'to_array(a.n)', 'type(l)', "contains(z.t, 'a')", "l[?starts_with(k || '', 'x')].v", "ends_with('ab', 'b')", 'abs(`-1`)', 'ceil(`1.2`)', 'floor(`-1.2`)'] %}{{ d | json_query(q) | tojson }} {% endfor %}
  - |-
    {% set d = {'z': {'n': 3, 't': ['b', 'a']}, 'a': {'n': 0, 't': []}, 'l': [{'k': 'y', 'v': 2}, {'k': 'x', 'v': 1.5}, {'k': 'w', 'v': 2}, {'o': none}], 'm': [[1, 2], 3, [[4]]]} %}{% for q in ['l[?'] %}{{ d | json_query(q) | tojson }} {% endfor %}
  - |-
    {% set d = {'z': {'n': 3, 't': ['b', 'a']}, 'a': {'n': 0, 't': []}, 'l': [{'k': 'y', 'v': 2}, {'k': 'x', 'v': 1.5}, {'k': 'w', 'v': 2}, {'o': none}], 'm': [[1, 2], 3, [[4]]]} %}{% for q in ['nope(@)'] %}{{ d | json_query(q) | tojson }} {% endfor %}
  - |-
    {% set d = {'z': {'n': 3, 't': ['b', 'a']}, 'a': {'n': 0, 't': []}, 'l': [{'k': 'y', 'v': 2}, {'k': 'x', 'v': 1.5}, {'k': 'w', 'v': 2}, {'o': none}], 'm': [[1, 2], 3, [[4]]]} %}{% for q in ['length(a.n)'] %}{{ d | json_query(q) | tojson }} {% endfor %}
  - |-
    {% set d = {'z': {'n': 3, 't': ['b', 'a']}, 'a': {'n': 0, 't': []}, 'l': [{'k': 'y', 'v': 2}, {'k': 'x', 'v': 1.5}, {'k': 'w', 'v': 2}, {'o': none}], 'm': [[1, 2], 3, [[4]]]} %}{% for q in ['sort(m)'] %}{{ d | json_query(q) | tojson }} {% endfor %}
  - |-
    {% set d = {'z': {'n': 3, 't': ['b', 'a']}, 'a': {'n': 0, 't': []}, 'l': [{'k': 'y', 'v': 2}, {'k': 'x', 'v': 1.5}, {'k': 'w', 'v': 2}, {'o': none}], 'm': [[1, 2], 3, [[4]]]} %}{% for q in ['m[::0]'] %}{{ d | json_query(q) | tojson }} {% endfor %}
