base:
  '*':
    - site
    - watch
