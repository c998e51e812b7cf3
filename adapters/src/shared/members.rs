//! Reading one of the members that a struct has no field for.

use serde::de::DeserializeOwned;
use sessum_core::json::Members;

/// The member `name`, if it is a `T`. For small values: this reads them a second time.
pub(crate) fn member<T: DeserializeOwned>(members: &Members, name: &str) -> Option<T> {
    members.get(name)?.parse()
}
