unpack:
  test.succeed_with_changes:
    - fire_event: True

myco/deployed:
  event.send:
    - data: {version: 7, notes: [one, two]}
