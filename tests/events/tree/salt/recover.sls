note:
  salt.function:
    - name: file.write
    - tgt: {{ pillar['host'] }}
    - arg: [/srv/recovered, {{ pillar['line'] | json }}]
