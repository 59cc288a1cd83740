note:
  local.file.write:
    - tgt: {{ data['id'] }}
    - arg: [/srv/deployed, "{{ tag }} {{ data['data']['version'] }}"]

announce:
  runner.event.send:
    - args:
      - tag: myco/announced
      - data: {notes: {{ data['data']['notes'] }}}
