/srv/site.conf:
  file.managed:
    - contents: workers = 8
