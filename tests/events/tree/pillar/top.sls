base:
  '*': [watch]
