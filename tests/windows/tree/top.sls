base:
  "*":
    - greeting
  "os:Windows":
    - match: grain
    - demo
