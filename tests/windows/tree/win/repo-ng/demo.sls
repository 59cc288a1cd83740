demo:
  '1.2.3':
    full_name: Brine Demo
    installer: salt://win/repo-ng/demo.msi
    install_flags: /qn /norestart
    uninstall_flags: /qn /norestart
    msiexec: true
