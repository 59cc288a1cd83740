/* An EXE installer. `/S` registers "Brine Tool", `/U` takes it out again, and anything else fails with 7. */
#include <windows.h>

#define KEY L"SOFTWARE\\Microsoft\\Windows\\CurrentVersion\\Uninstall\\BrineTool"

static LSTATUS set(const wchar_t *name, const wchar_t *text) {
  return RegSetKeyValueW(HKEY_LOCAL_MACHINE, KEY, name, REG_SZ, text, 2 * wcslen(text) + 2);
}

int wmain(int count, wchar_t **words) {
  if (count > 1 && !wcscmp(words[1], L"/U")) return RegDeleteKeyW(HKEY_LOCAL_MACHINE, KEY);
  if (count < 3 || wcscmp(words[1], L"/S")) return 7;
  return set(L"DisplayName", L"Brine Tool") || set(L"DisplayVersion", words[2]) ? 1 : ERROR_SUCCESS_REBOOT_REQUIRED;
}
