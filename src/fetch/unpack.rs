//! The rarer kinds of archive, as plain streams. What may be written where is the thin's to judge.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::sys::far::{Content, far};

fn open(path: &ByteBuf) -> Result<BufReader<Box<dyn Content>>> {
    #[cfg(unix)]
    let path = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(path);
    #[cfg(windows)]
    let path = str::from_utf8(path)?;
    Ok(BufReader::new(match far() {
        Some(far) => far.open(path.as_ref())?,
        None => Box::new(File::open(path)?),
    }))
}

pub fn bzip2(path: ByteBuf, into: &mut dyn Write) -> Result<()> {
    io::copy(&mut bzip2::bufread::MultiBzDecoder::new(open(&path)?), into)?;
    Ok(())
}

pub fn xz(path: ByteBuf, into: &mut dyn Write) -> Result<()> {
    io::copy(&mut lzma_rust2::XzReader::new(open(&path)?, true), into)?;
    Ok(())
}

#[derive(Serialize, Deserialize)]
pub struct Unzip {
    pub path: ByteBuf,
    pub password: Option<String>,
    /// Without this, only a link has content: what it points to.
    pub with_content: bool,
}

/// In the stream, each is followed by its content in pieces, and an empty piece. A piece is its
/// length in four bytes, then that many. The empty one is written once the checksum has held.
#[derive(Serialize, Deserialize)]
pub struct ZipMember {
    pub name: ByteBuf,
    pub is_link: bool,
    pub is_folder: bool,
    pub mode: Option<u32>,
}

fn write_piece(piece: &[u8], into: &mut dyn Write) -> io::Result<()> {
    into.write_all(&(piece.len() as u32).to_be_bytes())?;
    into.write_all(piece)
}

pub fn zip(asked: Unzip, into: &mut dyn Write) -> Result<()> {
    let mut zip = zip::ZipArchive::new(open(&asked.path)?)?;
    let mut piece = vec![0; 1 << 16];
    for index in 0..zip.len() {
        let mut file = match &asked.password {
            Some(password) => zip.by_index_decrypt(index, password.as_bytes())?,
            None => zip
                .by_index(index)
                .context("if it is password-protected, set the 'password' argument")?,
        };
        // A name that claims to be UTF-8 and is not keeps its bytes.
        let decoded = file
            .name()
            .ok()
            .filter(|name| !name.contains(char::REPLACEMENT_CHARACTER));
        let name = decoded.map_or(file.name_raw().to_vec(), |name| name.as_bytes().to_vec());
        let member = ZipMember {
            name: name.into(),
            is_link: file.is_symlink(),
            is_folder: file.is_dir(),
            mode: file.unix_mode(),
        };
        write_piece(&rmp_serde::to_vec(&member)?, into)?;
        if asked.with_content || member.is_link {
            while let size @ 1.. = file.read(&mut piece)? {
                write_piece(&piece[..size], into)?;
            }
        }
        write_piece(&[], into)?;
    }
    Ok(write_piece(&[], into)?)
}

/// Reads what `zip` writes. As a `Read`, it is the content of the latest member.
pub struct ZipStream {
    input: BufReader<Box<dyn Read>>,
    /// Of the present piece. `None` between members.
    left: Option<usize>,
}

impl ZipStream {
    pub fn new(input: Box<dyn Read>) -> ZipStream {
        ZipStream {
            input: BufReader::new(input),
            left: None,
        }
    }

    fn length(&mut self) -> io::Result<usize> {
        let mut length = [0; 4];
        self.input.read_exact(&mut length)?;
        Ok(u32::from_be_bytes(length) as usize)
    }

    pub fn next_member(&mut self) -> Result<Option<ZipMember>> {
        io::copy(self, &mut io::sink())?;
        let mut member = vec![0; self.length()?];
        if member.is_empty() {
            return Ok(None);
        }
        self.input.read_exact(&mut member)?;
        self.left = Some(0);
        Ok(Some(rmp_serde::from_slice(&member)?))
    }
}

impl Read for ZipStream {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.left == Some(0) {
            self.left = Some(self.length()?).filter(|length| *length > 0);
        }
        let Some(left) = self.left else { return Ok(0) };
        let size = left.min(into.len());
        self.input.read_exact(&mut into[..size])?;
        self.left = Some(left - size);
        Ok(size)
    }
}
