recover:
  runner.state.orchestrate:
    - args:
      - mods: recover
      - pillar:
          host: {{ data['id'] }}
          line: {{ data['raw'] | json }}
