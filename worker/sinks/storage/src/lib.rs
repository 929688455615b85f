//! Writes changes as files, in TiCDC's layout.
