mend:
  local.state.apply:
    - tgt: {{ data['id'] }}
    - args:
      - mods: site
