# FRRouting's vtysh, as a login shell. docs/devices.md explains the keys.

# After `no hostname`, vtysh calls itself `(null)`.
prompt: '^(?:[\w.-]+|\(null\))(?:\((?<mode>[\w-]+)\))?[#>] $'
# Those of `more`, should a command switch paging on again.
pager: '^--More--'
pager_end: '^\(END\)'
errors: '^% |^\S+ is not running$|^Warning: closing connection to '
setup: [terminal length 0]
# Readline's quoted-insert.
literal: "\x16"
joins_words: true

grains: {os: frr, vendor: FRRouting}
facts:
  show version: '^FRRouting (?<version>\S+) \((?<hostname>[^)]*)\)'

running: show running-config
last_line: end
comments: '^[!#]|^Building configuration\.\.\.$|^Current configuration:$'
closers: '^(?:exit(?:-[\w-]+)?|end)$'

configure: configure terminal
leave_section: exit
leave_configuration: end
negation: 'no'

notices:
  - "^The route-map '.*' does not exist\\.$"
  - '^Static Route to .* not installed currently because dependent config not fully available$'
  - '^Graceful restart configuration changed, reset (?:all peers|this peer) to take effect$'
  - '^For this router-id change to take effect'
  - '^Warning: Reset BGP session for tcp-mss value to take effect$'
  - '^This command is deprecated, because it is not VRF-aware\.$'
  - '^Please, use "(?:no )?ip ospf passive" on an interface instead\.$'
already_absent:
  - "^(?:% )?Can't find (?:address|BGP instance|community-list|static route specified|specified network area configuration\\.)$"
  - '^% Refusing to remove a non-existent route$'
  - '^% Create the peer-group first$'
  - '^% Specify remote-as or peer-group commands first$'

settings:
  - '^(?:hostname|description|bgp router-id|ospf router-id|set local-preference|set metric|set weight|ip ospf cost)(?= )'
  - '^neighbor \S+ (?:remote-as|description|password|update-source)(?= )'
  - '^(?:ip|ipv6) prefix-list \S+ seq \d+'
  - '^(?:ipv6 )?access-list \S+ seq \d+'
always_shown:
  - '^(?:shutdown|description)$'
  - '^neighbor [\d.]+$'
  - '^(?:route-map|ip prefix-list|ipv6 prefix-list|access-list) \S+$'
secrets: '\b(?:password|key-string|authentication-key|authentication string|hash-algo \S+ key|md5) (.+)'

save:
  # What is written comes from the daemons, so that of one that is down would be lost.
  - {send: show watchfrr, never: '^ +\S+ +(?:Init|Down|Connecting|Unresponsive)\b'}
  # Only for frr.conf. A daemon's own file is not read at the start where frr.conf exists.
  - {send: write memory, expect: '^\[OK\]$'}
