{{ grains.work }}/greeting.txt:
  file.managed:
    - source: salt://greeting.jinja
    - template: jinja
    - makedirs: true
