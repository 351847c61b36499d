//! How a repository maps to the socket or pipe of its daemon.

use alloc::format;
use alloc::string::String;

use crate::platform;
use crate::platform::path::*;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    folder: PathBuf,
    name: String,
}

/// The socket's folder could let another user listen in the daemon's place.
#[derive(Debug, thiserror::Error)]
#[error(
    "refusing the socket folder {}: it {fault}. Remove it, or set TRYCORE_RUNTIME_DIR to a folder \
     of your own with mode 0700", folder.display()
)]
pub struct UnsafeFolder {
    folder: PathBuf,
    fault: &'static str,
}

impl Endpoint {
    /// The endpoint of the repository whose canonical git common directory is given.
    pub fn of(common_dir: &Path) -> Endpoint {
        let folder =
            platform::path_var("TRYCORE_RUNTIME_DIR").unwrap_or_else(platform::runtime_folder);
        Endpoint { folder, name: format!("{:016x}", fnv1a(platform::path_bytes(common_dir))) }
    }

    /// The per-user folder that holds the socket.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// A short name that is particular to the repository.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The socket's path, or the pipe's name.
    pub fn address(&self) -> PathBuf {
        platform::address(&self.folder, &self.name)
    }

    /// Checks that the folder is private. One that does not exist yet passes.
    pub fn check_folder(&self) -> Result<(), UnsafeFolder> {
        match platform::folder_fault(&self.folder) {
            Some(fault) => Err(UnsafeFolder { folder: self.folder.clone(), fault }),
            None => Ok(()),
        }
    }

    /// Creates the folder if it is missing, and checks it.
    #[cfg(feature = "std")]
    pub fn prepare_folder(&self) -> std::io::Result<()> {
        self.check_folder().map_err(std::io::Error::other)?;
        platform::create_private_folder(&self.folder)?;
        self.check_folder().map_err(std::io::Error::other)
    }
}

/// Shims and daemons of different versions must agree, which std's hashers do not promise.
fn fnv1a(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(*byte)).wrapping_mul(0x0100_0000_01b3)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_hash_is_the_published_fnv1a() {
        assert_eq!(super::fnv1a(b"foobar"), 0x8594_4171_f739_67e8);
    }
}
