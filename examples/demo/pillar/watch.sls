beacons:
  inotify:
    - files:
        {{ grains['site_root'] }}/site.conf:
          mask: [close_write, delete_self]
    - disable_during_state_run: True
