tool:
{%- for version in ["2.9", "2.10"] %}
  '{{ version }}':
    full_name: Brine Tool
    installer: salt://win/repo-ng/setup.exe
    install_flags: /S {{ version }}
    uninstall_flags: /U
{%- endfor %}

failing:
  '1': {full_name: Failing, installer: salt://win/repo-ng/setup.exe}

idle:
  '1': {full_name: Idle, installer: 'C:\brine-checks\helper.exe', install_flags: words}

tampered:
  '1':
    full_name: Brine Tool Too
    installer: salt://win/repo-ng/setup.exe
    install_flags: /S 1
    source_hash: sha256={{ "0" * 64 }}
