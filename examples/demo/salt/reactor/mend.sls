mend-site:
  local.state.apply:
    - tgt: {{ data['id'] }}
    - args:
      - mods: site
