beacons:
  inotify:
    - files:
        /srv/site.conf:
          mask: [close_write]
    - disable_during_state_run: True
  service:
    - services:
        cron: {onchangeonly: True, emitatstartup: False}
  log:
    - file: /srv/app.log
    - tags:
        oom: {regex: .*out of memory}
  pkg:
    - pkgs: [tree]
    - interval: 3
  diskusage:
    - /: 1%
    - interval: 5
  memusage:
    - percent: 1%
    - interval: 5
  load:
    - averages: {1m: [900, 1000], 5m: [900, 1000], 15m: [900, 1000]}
    - interval: 5
  cert_info:
    - files: [/srv/site.crt]
    - interval: 5

schedule:
  by-interval:
    function: test.echo
    args: [walnut]
    seconds: 7
    splay: 2
  by-cron:
    function: test.ping
    cron: '* * * * *'
    maxrunning: 1
