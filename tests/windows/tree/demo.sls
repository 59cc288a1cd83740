demo:
  pkg.installed:
    - version: 1.2.3

HKLM\SOFTWARE\Brine Checks\Demo:
  reg.present:
    - vname: Port
    - vdata: {{ pillar.get("port", 8080) }}
    - vtype: REG_DWORD

C:\Program Files\Brine Demo\demo.ini:
  file.managed:
    - source: salt://greeting.jinja
    - template: jinja
    - require:
      - pkg: demo

brine-demo:
  service.running:
    - enable: true
    - watch:
      - file: C:\Program Files\Brine Demo\demo.ini
      - reg: HKLM\SOFTWARE\Brine Checks\Demo
