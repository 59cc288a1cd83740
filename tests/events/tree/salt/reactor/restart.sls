{% set name = data['service_name'] %}
{% if not data[name]['running'] %}
restart:
  local.service.start:
    - tgt: {{ data['id'] }}
    - arg: [{{ name }}]
{% endif %}
