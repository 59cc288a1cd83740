/* What the checks need of a Windows program. The first argument says which:
 *   service        be a service that does nothing
 *   words WORD...  print each argument as the system splits them, in hexadecimal UTF-16
 *   hold FILE      keep a file open, with no sharing of writes, until FILE.free exists
 *   later FILE     make a file after three seconds
 *   echo           copy standard input
 *   starts A FILE  succeed if the file starts with that letter
 *   spill COUNT    print so many bytes */
#include <stdio.h>
#include <windows.h>

static SERVICE_STATUS_HANDLE own;

static void report(DWORD state) {
  SERVICE_STATUS status = {SERVICE_WIN32_OWN_PROCESS, state, SERVICE_ACCEPT_STOP, 0, 0, 0, 0};
  SetServiceStatus(own, &status);
}

static void WINAPI obey(DWORD order) { report(order == SERVICE_CONTROL_STOP ? SERVICE_STOPPED : SERVICE_RUNNING); }

static void WINAPI serve(DWORD count, wchar_t **names) {
  own = RegisterServiceCtrlHandlerW(count ? names[0] : L"", obey);
  report(SERVICE_RUNNING);
}

int wmain(void) {
  int count;
  wchar_t **words = CommandLineToArgvW(GetCommandLineW(), &count), name[MAX_PATH];
  if (!wcscmp(words[1], L"service")) {
    SERVICE_TABLE_ENTRYW table[] = {{L"", serve}, {NULL, NULL}};
    return !StartServiceCtrlDispatcherW(table);
  } else if (!wcscmp(words[1], L"words")) {
    for (int at = 2; at < count; at++) {
      for (wchar_t *unit = words[at]; *unit; unit++) printf("%04x", *unit);
      printf(",");
    }
  } else if (!wcscmp(words[1], L"hold")) {
    CreateFileW(words[2], GENERIC_READ, FILE_SHARE_READ, NULL, OPEN_EXISTING, 0, NULL);
    swprintf(name, MAX_PATH, L"%ls.free", words[2]);
    for (int tries = 0; tries < 600 && GetFileAttributesW(name) == INVALID_FILE_ATTRIBUTES; tries++) Sleep(100);
  } else if (!wcscmp(words[1], L"later")) {
    Sleep(3000);
    CreateFileW(words[2], GENERIC_WRITE, 0, NULL, CREATE_ALWAYS, 0, NULL);
  } else if (!wcscmp(words[1], L"echo")) {
    for (int letter; (letter = getchar()) != EOF;) putchar(letter);
  } else if (!wcscmp(words[1], L"starts")) {
    return fgetc(_wfopen(words[3], L"r")) != words[2][0];
  } else if (!wcscmp(words[1], L"spill")) {
    for (int left = _wtoi(words[2]); left; left--) putchar('x');
  }
  return 0;
}
