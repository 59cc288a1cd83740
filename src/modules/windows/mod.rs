//! What brine offers on Windows, and the functions that only there join another subject's.

mod offer;
mod powershell;
mod services;
