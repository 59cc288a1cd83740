# tests/windows/check.py against real Windows. This workflow has not been run.
name: windows

on:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: sudo apt-get update && sudo apt-get install -y gcc-mingw-w64-x86-64 wixl
      - run: rustup update stable && rustup target add x86_64-pc-windows-gnu
      - run: cargo build --locked --release --bin brine
        env:
          BRINE_THIN_TARGETS: x86_64-unknown-linux-gnu,x86_64-pc-windows-gnu
      - run: tests/windows/build kit/tree && cp target/release/brine tests/windows/check.py kit && tar -cf kit.tar kit
      - uses: actions/upload-artifact@v4
        with:
          name: kit
          path: kit.tar

  check:
    needs: build
    runs-on: windows-2025
    strategy:
      fail-fast: false
      matrix:
        login:
          - C:\Windows\system32\cmd.exe
          - C:\Windows\System32\WindowsPowerShell\v1.0\powershell.exe
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: kit
      # The controller needs Linux. WSL 1 shares the runner's loopback, and is the Linux host as well.
      - uses: Vampire/setup-wsl@v6
        with:
          distribution: Ubuntu-24.04
          wsl-version: 1
          additional-packages: openssh-server openssl python3
      - name: Make a key
        shell: wsl-bash {0}
        run: ssh-keygen -q -t ed25519 -N '' -f /root/key && cp /root/key.pub key.pub
      - name: Start Windows' sshd
        shell: pwsh
        env:
          LOGIN: ${{ matrix.login }}
        run: |
          if (-not (Get-Service sshd -ErrorAction Ignore)) { Add-WindowsCapability -Online -Name OpenSSH.Server~~~~0.0.1.0 }
          Start-Service sshd
          reg add HKLM\SOFTWARE\OpenSSH /f /v DefaultShell /d $env:LOGIN
          $keys = "$env:ProgramData\ssh\administrators_authorized_keys"
          Copy-Item key.pub $keys
          icacls $keys /inheritance:r /grant Administrators:F /grant SYSTEM:F
      - name: Check
        shell: wsl-bash {0}
        run: |
          tar -xf kit.tar -C /root && cd /root
          mkdir -p /run/sshd && ssh-keygen -A
          /usr/sbin/sshd -o ListenAddress=127.0.0.1:2222 -o AuthorizedKeysFile=/root/key.pub
          cat >roster <<'END'
          win: {host: 127.0.0.1, user: runneradmin, priv: /root/key, grains: {work: 'C:\brine-checks'}}
          linux: {host: 127.0.0.1, port: 2222, user: root, priv: /root/key, grains: {work: /root/work}}
          END
          HAS_POWERSHELL=1 kit/check.py kit/brine roster kit/tree
