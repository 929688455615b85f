//! A folder, perhaps on NFS. It relies only on what is atomic there too: `link`, `rename` and `unlink`.
//!
//! A file is written and synced in the staging folder, and only then given its name, so no reader sees half of it.
//! `link` gives a name only if that is free.
//!
//! A replacement takes no lock, which a frozen process would keep, or go on trusting after it was broken. Instead, a
//! writer stages its file, unlinks all others that are staged for that name, compares the present content, and
//! renames. Of two writers, the one that staged later finds the other's file: either it unlinks that, and the other's
//! rename fails, or the rename came first, and its own comparison sees the result. So both cannot replace one version.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path as FilePath, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use changefeed_model::tripwire::{self, Step};
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use object_store::path::Path;
use rustix::fs::{Access, access};
use rustix::io::Errno;
use uuid::Uuid;

use crate::backend::{Backend, Listing, Object, Outcome, Tag, Version};
use crate::payload::BLOCK_BYTES;
use crate::{Kind, OWN_FOLDER, Payload, Trouble, in_time};

/// Two writers can unlink each other's files, and then both try again.
const MOST_TRIES: u64 = 20;

pub struct Folder {
    root: PathBuf,
    staging: PathBuf,
    writer: u32,
}

impl Folder {
    /// The first write makes it, if need be.
    pub fn new(root: &str, writer: u32) -> Self {
        Self { root: root.into(), staging: FilePath::new(root).join(OWN_FOLDER).join("staging"), writer }
    }

    /// A `Path` has no segment that leads upwards.
    fn locate(&self, path: &Path) -> PathBuf {
        self.root.join(path.as_ref())
    }
}

#[async_trait]
impl Backend for Folder {
    async fn get(&self, path: &Path) -> Outcome<Object> {
        let file = self.locate(path);
        let bytes = blocking(0, move || read(&file)).await?.ok_or_else(missing)?;
        Ok(Object { version: Version(Tag::Content(bytes.clone())), bytes })
    }

    async fn size(&self, path: &Path) -> Outcome<u64> {
        let file = self.locate(path);
        let found = blocking(0, move || open(&file)?.map(|file| file.metadata()).transpose()).await?;
        Ok(found.ok_or_else(missing)?.len())
    }

    async fn stream(&self, path: &Path) -> Outcome<BoxStream<'static, Outcome<Bytes>>> {
        let file = self.locate(path);
        let file = Arc::new(blocking(0, move || open(&file)).await?.ok_or_else(missing)?);
        let blocks = stream::try_unfold(file, |file| {
            blocking(0, move || {
                let mut block = Vec::new();
                (&*file).take(BLOCK_BYTES).read_to_end(&mut block)?;
                io::Result::Ok((!block.is_empty()).then(|| (block.into(), file)))
            })
        });
        Ok(blocks.boxed())
    }

    async fn list(&self, folder: &Path) -> Outcome<Listing> {
        let folder = self.locate(folder);
        blocking(0, move || list(&folder)).await
    }

    async fn delete(&self, path: &Path) -> Outcome<()> {
        let file = self.locate(path);
        blocking(0, move || if_there(fs::remove_file(&file))?.map_or(Ok(()), |()| sync_parent(&file))).await
    }

    async fn create(&self, path: &Path, payload: &Payload) -> Outcome<()> {
        let (staging, file, payload) = (self.staging.clone(), self.locate(path), payload.clone());
        let mark = creation_mark(self.writer);
        on_a_thread(move || {
            let staged = Staged::write(&staging, &mark, &payload)?;
            tripwire::pass(Step::FileStaged);
            match in_its_folder(&file, || fs::hard_link(&staged.0, &file)) {
                Ok(()) => Ok(sync_parent(&file)?),
                Err(error) => Err(not_linked(error)),
            }
        })
        .await
    }

    async fn replace(&self, path: &Path, bytes: Bytes, expected: Option<&Version>) -> Outcome<Version> {
        let (staging, file, expected) = (self.staging.clone(), self.locate(path), expected.cloned());
        // Names that share a mark only make each other try again.
        let mark = format!("{:08x}-", crc32fast::hash(path.as_ref().as_bytes()));
        blocking(bytes.len() as u64, move || {
            for tries in 1..=MOST_TRIES {
                let staged = Staged::write(&staging, &mark, &bytes.clone().into())?;
                unlink_staged(&staging, |name| name.starts_with(&mark) && !staged.0.ends_with(name))?;
                if read(&file)?.map(|found| Version(Tag::Content(found))) != expected {
                    return Err(Trouble::new(Kind::Conflict, "it has changed"));
                }
                tripwire::pass(Step::FileStaged);
                if if_there(in_its_folder(&file, || fs::rename(&staged.0, &file)))?.is_some() {
                    sync_parent(&file)?;
                    return Ok(Version(Tag::Content(bytes)));
                }
                std::thread::sleep(Duration::from_millis(Uuid::new_v4().as_u64_pair().1 % (5 * tries)));
            }
            Err(Trouble::new(Kind::Unavailable, "other writers keep getting in the way"))
        })
        .await
    }

    async fn sync(&self, path: &Path) -> Outcome<()> {
        let file = self.locate(path);
        blocking(0, move || sync_parent(&file)).await
    }

    async fn prune(&self, folder: &Path) -> Outcome<()> {
        let folder = self.locate(folder);
        blocking(0, move || match if_there(fs::remove_dir(folder)) {
            Err(error) if error.kind() != ErrorKind::DirectoryNotEmpty => Err(error),
            _ => Ok(()),
        })
        .await
    }

    /// A replacement that is under way only tries again, whoever's it is.
    async fn sweep(&self, writer: u32) -> Outcome<()> {
        let (staging, mark) = (self.staging.clone(), creation_mark(writer));
        blocking(0, move || unlink_staged(&staging, |name| name.starts_with(&mark) || !name.starts_with("new"))).await
    }

    async fn check_writable(&self) -> Outcome<()> {
        let (root, staging) = (self.root.clone(), self.staging.clone());
        blocking(0, move || {
            let mut nearest =
                [&root, &staging].into_iter().flat_map(|it| it.ancestors().find(|folder| folder.exists()));
            nearest.try_for_each(|folder| access(folder, Access::WRITE_OK | Access::EXEC_OK)).map_err(io::Error::from)
        })
        .await
    }
}

/// Runs work on the file system, which may hang as a server does.
async fn blocking<T: Send + 'static, E: Into<Trouble> + Send + 'static>(
    bytes: u64,
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Outcome<T> {
    in_time(bytes, on_a_thread(work)).await
}

async fn on_a_thread<T: Send + 'static, E: Into<Trouble> + Send + 'static>(
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Outcome<T> {
    tokio::task::spawn_blocking(work).await.map_err(io::Error::other)?.map_err(Into::into)
}

/// A whole, synced file in the staging folder. Its name is never used again, and goes when it is dropped.
struct Staged(PathBuf);

impl Staged {
    fn write(staging: &FilePath, mark: &str, payload: &Payload) -> io::Result<Self> {
        let staged = Self(staging.join(format!("{mark}{}", Uuid::new_v4().simple())));
        let mut file = in_its_folder(&staged.0, || File::create_new(&staged.0))?;
        payload.blocks().try_for_each(|block| file.write_all(&block?))?;
        file.sync_all()?;
        Ok(staged)
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        // What stays is swept at the next claim.
        let _ = fs::remove_file(&self.0);
    }
}

fn creation_mark(writer: u32) -> String {
    if writer == 0 { "new-".to_owned() } else { format!("new{writer}-") }
}

fn unlink_staged(staging: &FilePath, is_meant: impl Fn(&str) -> bool) -> io::Result<()> {
    // NFS keeps a file that was unlinked while open under such a name, until it is closed.
    let names = list(staging)?.files.into_iter().filter(|name| !name.starts_with(".nfs") && is_meant(name));
    names.into_iter().try_for_each(|name| if_there(fs::remove_file(staging.join(name))).map(drop))
}

fn not_linked(error: io::Error) -> Trouble {
    match Errno::from_io_error(&error) {
        Some(Errno::EXIST) => Trouble::new(Kind::Conflict, error),
        Some(Errno::NOENT) => Trouble::new(Kind::Unavailable, "its staged file or its folder was removed meanwhile"),
        Some(Errno::PERM | Errno::OPNOTSUPP | Errno::NOSYS | Errno::XDEV) => {
            Trouble::new(Kind::Unsuitable, format!("the file system makes no hard link: {error}"))
        }
        _ => error.into(),
    }
}

fn missing() -> Trouble {
    Trouble::new(Kind::NoSuchObject, "it is not there")
}

fn if_there<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

fn open(file: &FilePath) -> io::Result<Option<File>> {
    // Opening the folder makes an NFS client check the names that it has cached.
    if_there(File::open(parent(file)).and_then(|_| File::open(file)))
}

fn read(file: &FilePath) -> io::Result<Option<Bytes>> {
    let Some(mut file) = open(file)? else { return Ok(None) };
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(Some(bytes.into()))
}

fn list(folder: &FilePath) -> io::Result<Listing> {
    let mut listing = Listing::default();
    for entry in if_there(fs::read_dir(folder))?.into_iter().flatten() {
        let entry = entry?;
        // A name that no `Path` can hold is none of ours.
        let name = entry.file_name().into_string().ok().filter(|name| Path::parse(name).is_ok());
        let Some((name, kind)) = name.zip(if_there(entry.file_type())?) else { continue };
        let is_folder = kind.is_dir() || kind.is_symlink() && entry.path().is_dir();
        if is_folder { &mut listing.folders } else { &mut listing.files }.push(name);
    }
    Ok(listing)
}

/// Makes the file's folders if `make` lacks them.
fn in_its_folder<T>(file: &FilePath, make: impl Fn() -> io::Result<T>) -> io::Result<T> {
    if let Some(made) = if_there(make())? {
        return Ok(made);
    }
    let absent: Vec<_> = file.ancestors().skip(1).take_while(|folder| !folder.exists()).collect();
    fs::create_dir_all(parent(file))?;
    absent.into_iter().try_for_each(sync_parent)?;
    make()
}

fn sync_parent(file: &FilePath) -> io::Result<()> {
    File::open(parent(file))?.sync_all()
}

fn parent(file: &FilePath) -> &FilePath {
    file.parent().unwrap_or(file)
}
