/* Starts SSH_ORIGINAL_COMMAND as Windows' sshd does with cmd.exe as the login shell: between quotes and otherwise
 * unchanged, in the profile, and in a job that kills what has not left it when the shell ends. */
#include <stdio.h>
#include <windows.h>

int wmain(void) {
  static wchar_t line[32768];
  swprintf(line, ARRAYSIZE(line), L"\"%ls\" /c \"%ls\"", _wgetenv(L"COMSPEC"), _wgetenv(L"SSH_ORIGINAL_COMMAND"));
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {0};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_BREAKAWAY_OK;
  HANDLE job = CreateJobObjectW(NULL, NULL);
  STARTUPINFOW start = {.cb = sizeof start, .dwFlags = STARTF_USESTDHANDLES};
  start.hStdInput = GetStdHandle(STD_INPUT_HANDLE);
  start.hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE);
  start.hStdError = GetStdHandle(STD_ERROR_HANDLE);
  PROCESS_INFORMATION shell;
  DWORD status = 255;
  if (SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits) &&
      CreateProcessW(NULL, line, NULL, NULL, TRUE, CREATE_SUSPENDED, NULL, _wgetenv(L"USERPROFILE"), &start, &shell) &&
      AssignProcessToJobObject(job, shell.hProcess)) {
    ResumeThread(shell.hThread);
    WaitForSingleObject(shell.hProcess, INFINITE);
    GetExitCodeProcess(shell.hProcess, &status);
  }
  return status;
}
