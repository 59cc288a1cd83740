/* Stands in for Salt's installer, and for the salt-call.exe and the service that it installs. It is no minion: its
 * test.ping succeeds if the settings and the keys are where Salt would look for them. */
#include <shlobj.h>
#include <stdio.h>
#include <windows.h>

#define PROGRAMS L"C:\\Program Files\\Salt Project\\Salt"
#define DATA L"C:\\ProgramData\\Salt Project\\Salt"

static int note(const wchar_t *name, const wchar_t *text) {
  return RegSetKeyValueW(HKEY_LOCAL_MACHINE, L"SOFTWARE\\Salt Project\\Salt", name, REG_EXPAND_SZ, text, 2 * wcslen(text) + 2);
}

static int lacks(const wchar_t *path) { return GetFileAttributesW(path) == INVALID_FILE_ATTRIBUTES; }

int wmain(int count, wchar_t **words) {
  if (count == 2 && !wcscmp(words[1], L"--version")) return puts("salt-call 3008.4 (Argon)") < 0;
  if (!wcscmp(words[count - 1], L"test.ping"))
    return lacks(DATA L"\\conf\\minion.d\\zz-brine.conf") || lacks(DATA L"\\conf\\pki\\minion\\minion.pem");
  if (count != 3 || wcscmp(words[1], L"/S") || wcscmp(words[2], L"/start-minion=0")) return 2;
  wchar_t own[MAX_PATH];
  GetModuleFileNameW(NULL, own, MAX_PATH);
  SHCreateDirectoryExW(NULL, PROGRAMS, NULL);
  SHCreateDirectoryExW(NULL, DATA L"\\conf\\pki\\minion", NULL);
  return !CopyFileW(own, PROGRAMS L"\\salt-call.exe", FALSE) || note(L"install_dir", PROGRAMS) ||
         note(L"root_dir", L"%ProgramData%\\Salt Project\\Salt") ||
         !CreateServiceW(OpenSCManagerW(NULL, NULL, SC_MANAGER_ALL_ACCESS), L"salt-minion", NULL, SERVICE_ALL_ACCESS,
                         SERVICE_WIN32_OWN_PROCESS, SERVICE_DEMAND_START, SERVICE_ERROR_NORMAL,
                         L"C:\\brine-checks\\helper.exe service", NULL, NULL, NULL, NULL, NULL);
}
