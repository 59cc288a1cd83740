# Pretended hosts for `brine --check`. The addresses are from the range kept for examples.
common:
  kernel: Linux
  kernelrelease: 6.1.0
  kernelversion: "#1 SMP"
  kernelparams: [[ro, null]]
  cpuarch: x86_64
  cpu_flags: [fpu, sse, sse2, avx, aes]
  num_gpus: 0
  gpus: []
  disks: [vda]
  ssds: []
  efi: false
  efi-secure-boot: false
  biosvendor: Pretended
  biosversion: "1.0"
  biosreleasedate: 01/01/2020
  boardname: Pretended
  manufacturer: Pretended
  productname: Pretended
  serialnumber: "1"
  uuid: 00000000-0000-0000-0000-000000000001
  transactional: false
  systemd: {version: "252", features: +PAM}
  ps: ps -efHww
  master: salt
  groupname: root
  uid: 0
  gid: 0
  pid: 1000
  cwd: /root
  systempath: [/usr/local/sbin, /usr/local/bin, /usr/sbin, /usr/bin, /sbin, /bin]
  locale_info: {defaultlanguage: en_US, defaultencoding: UTF-8, detectedencoding: utf-8, timezone: UTC}
  ip_gw: true
  ip4_gw: 192.0.2.1
  ip6_gw: false
  cpu_model: Pretended CPU
  num_cpus: 2
  mem_total: 4096
  swap_total: 0
  init: systemd
  virtual: kvm
  server_id: 1
  machine_id: "00000000000000000000000000000001"
  shell: /bin/bash
  path: /usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
  username: root
  pythonversion: [3, 11, 0, final, 0]
  pythonexecutable: /usr/bin/python3
  ipv4: [127.0.0.1, 192.0.2.10]
  ipv6: ["::1"]
  fqdn_ip4: [192.0.2.10]
  fqdn_ip6: []
  fqdns: []
  ip_interfaces: {lo: [127.0.0.1, "::1"], eth0: [192.0.2.10]}
  ip4_interfaces: {lo: [127.0.0.1], eth0: [192.0.2.10]}
  ip6_interfaces: {lo: ["::1"], eth0: []}
  hwaddr_interfaces: {lo: "00:00:00:00:00:00", eth0: "02:00:00:00:00:01"}
  dns: {nameservers: [192.0.2.1], ip4_nameservers: [192.0.2.1], ip6_nameservers: [], search: [], options: [], sortlist: [], domain: ""}
profiles:
  debian-12: {os: Debian, os_family: Debian, osfullname: Debian, osarch: amd64, osfinger: Debian-12, osrelease: "12",
    osmajorrelease: 12, osrelease_info: [12], oscodename: bookworm, lsb_distrib_id: Debian GNU/Linux}
  debian-13: {os: Debian, os_family: Debian, osfullname: Debian, osarch: amd64, osfinger: Debian-13, osrelease: "13",
    osmajorrelease: 13, osrelease_info: [13], oscodename: trixie, lsb_distrib_id: Debian GNU/Linux}
  ubuntu-22.04: {os: Ubuntu, os_family: Debian, osfullname: Ubuntu, osarch: amd64, osfinger: Ubuntu-22.04,
    osrelease: "22.04", osmajorrelease: 22, osrelease_info: [22, 4], oscodename: jammy, lsb_distrib_description: Ubuntu 22.04 LTS}
  ubuntu-24.04: {os: Ubuntu, os_family: Debian, osfullname: Ubuntu, osarch: amd64, osfinger: Ubuntu-24.04,
    osrelease: "24.04", osmajorrelease: 24, osrelease_info: [24, 4], oscodename: noble, lsb_distrib_description: Ubuntu 24.04 LTS}
  rocky-9: {os: Rocky, os_family: RedHat, osfullname: Rocky Linux, osarch: x86_64, osfinger: Rocky Linux-9,
    osrelease: "9.4", osmajorrelease: 9, osrelease_info: [9, 4], oscodename: Blue Onyx, selinux: {enabled: true, enforced: Enforcing}}
  alma-9: {os: AlmaLinux, os_family: RedHat, osfullname: AlmaLinux, osarch: x86_64, osfinger: AlmaLinux-9,
    osrelease: "9.4", osmajorrelease: 9, osrelease_info: [9, 4], oscodename: Seafoam Ocelot, selinux: {enabled: true, enforced: Enforcing}}
  alpine-3.20: {os: Alpine, os_family: Alpine, osfullname: Alpine Linux, osarch: x86_64, osfinger: Alpine Linux-3,
    osrelease: 3.20.0, osmajorrelease: 3, osrelease_info: [3, 20, 0], oscodename: Alpine Linux v3.20, init: unknown}
  windows-2022: {os: Windows, os_family: Windows, kernel: Windows, init: Windows, osfullname: Microsoft Windows Server 2022 Standard,
    osarch: AMD64, cpuarch: AMD64, osfinger: Windows-2022Server, osrelease: 2022Server, osrelease_info: [2022],
    osversion: 10.0.20348, kernelrelease: 10.0.20348, kernelversion: 10.0.20348, ps: tasklist.exe, username: Administrator,
    cwd: 'C:\Users\Administrator', shell: 'C:\Windows\system32\cmd.exe', path: 'C:\Windows\system32', systempath: ['C:\Windows\system32']}
