//! The members that a struct has no field for, collected only when they will be written.

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

use super::{Members, RawJson, Record, handoff};

thread_local! {
    static ARE_WANTED: Cell<bool> = const { Cell::new(true) };
}

/// Runs `read` with [`Leftovers`] collected only if they `are_wanted`.
pub(crate) fn with_leftovers<T>(are_wanted: bool, read: impl FnOnce() -> T) -> T {
    struct Restore(bool);

    impl Drop for Restore {
        fn drop(&mut self) {
            ARE_WANTED.set(self.0);
        }
    }

    let _restore = Restore(ARE_WANTED.replace(are_wanted));
    read()
}

pub(crate) fn are_wanted() -> bool {
    ARE_WANTED.get()
}

/// The members that a struct has no field for, on their way to `native`.
///
/// It is a field with `#[serde(default, rename = "*")]`, as [`Members`] can be. But a command that writes no
/// content, such as `usage`, skips these members, so they cannot be looked into. For the same reason, do not
/// put them in a cache that outlives a session.
///
/// What an adapter reads is as a rule a field. A member that is read and must also stay in `native` is named in
/// [`Lookups`] instead:
///
/// ```
/// use serde::Deserialize;
/// use sessum_core::Text;
/// use sessum_core::json::{Leftovers, Lookups};
///
/// #[derive(Deserialize)]
/// struct Reply {
///     text: Text,
///     #[serde(default, rename = "*")]
///     rest: Leftovers<Self>,
/// }
///
/// impl Lookups for Reply {
///     const NAMES: &[&str] = &["retries"];
/// }
///
/// let reply: Reply = Text::from(r#"{"text": "Done.", "retries": 2, "mood": "calm"}"#).parse().unwrap();
/// assert_eq!(reply.rest.read("retries"), Some(2));
/// ```
pub struct Leftovers<L = ()> {
    members: Members,
    lookups: PhantomData<fn() -> L>,
}

/// The members of [`Leftovers`] that are collected for every command, and so can be looked up.
pub trait Lookups {
    /// Their names.
    const NAMES: &'static [&'static str];
}

impl Lookups for () {
    const NAMES: &'static [&'static str] = &[];
}

impl<L: Lookups> Leftovers<L> {
    /// The value of the member `name`, as written.
    ///
    /// # Panics
    /// In a debug build, if `name` is not among [`Lookups::NAMES`]. Other builds never find such a member.
    pub fn get(&self, name: &str) -> Option<&RawJson> {
        debug_assert!(L::NAMES.contains(&name), "`{name}` is not among the lookups");
        let value = self.members.get(name)?;
        L::NAMES.contains(&name).then_some(value)
    }

    /// As [`get`](Self::get), if the value is a `T`. One of another type is no finding, since it is kept.
    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        self.get(name)?.parse()
    }
}

impl<L> Leftovers<L> {
    /// Adds a member at the end.
    pub fn push(&mut self, name: &str, value: RawJson) {
        self.members.push(name, value);
    }

    /// Adds the members of another object at the end.
    pub fn append(&mut self, other: &impl NativeMembers) {
        self.members.extend(other.members().iter().map(|(name, value)| (name.clone(), value.clone())));
    }

    /// Leaves the member `name` out.
    pub fn remove(&mut self, name: &str) {
        self.members.remove(name);
    }

    /// As [`Text::detach`](crate::Text::detach).
    pub fn detach(&mut self) {
        self.members.detach();
    }
}

impl<L> From<Members> for Leftovers<L> {
    fn from(members: Members) -> Self {
        Self { members, lookups: PhantomData }
    }
}

impl<L> Default for Leftovers<L> {
    fn default() -> Self {
        Members::default().into()
    }
}

impl<L> Clone for Leftovers<L> {
    fn clone(&self) -> Self {
        self.members.clone().into()
    }
}

impl<L> fmt::Debug for Leftovers<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.members.fmt(f)
    }
}

impl<'de, L: Lookups> Deserialize<'de> for Leftovers<L> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        handoff::receive_leftovers(deserializer, L::NAMES).map(Self::from)
    }
}

/// What can be kept under `native`: [`Members`] or [`Leftovers`].
#[allow(private_bounds, reason = "only the core may see what leftovers hold")]
pub trait NativeMembers: HoldsMembers {}

impl<T: HoldsMembers> NativeMembers for T {}

pub(crate) trait HoldsMembers {
    fn members(&self) -> &Members;
}

impl HoldsMembers for Members {
    fn members(&self) -> &Members {
        self
    }
}

impl<L> HoldsMembers for Leftovers<L> {
    fn members(&self) -> &Members {
        &self.members
    }
}

impl<T: HoldsMembers> HoldsMembers for &T {
    fn members(&self) -> &Members {
        T::members(self)
    }
}

impl<T: HoldsMembers> HoldsMembers for &mut T {
    fn members(&self) -> &Members {
        T::members(self)
    }
}

impl<T: HoldsMembers> HoldsMembers for Box<T> {
    fn members(&self) -> &Members {
        T::members(self)
    }
}

impl<T: HoldsMembers> HoldsMembers for Record<T> {
    fn members(&self) -> &Members {
        self.value.members()
    }
}
