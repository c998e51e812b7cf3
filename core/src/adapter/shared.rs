//! An adapter that a run can hold on to.

use std::ops::Deref;
use std::sync::Arc;

use super::Adapter;

/// An adapter that lives for ever, as a registered one does, or until the last run that uses it has ended. Make one
/// with `into()`, of a `&'static` reference or an [`Arc`].
#[derive(Clone)]
pub struct SharedAdapter(Holder);

#[derive(Clone)]
enum Holder {
    Static(&'static dyn Adapter),
    Counted(Arc<dyn Adapter>),
}

impl Deref for SharedAdapter {
    type Target = dyn Adapter;

    fn deref(&self) -> &Self::Target {
        match &self.0 {
            Holder::Static(adapter) => *adapter,
            Holder::Counted(adapter) => adapter.as_ref(),
        }
    }
}

impl From<&'static dyn Adapter> for SharedAdapter {
    fn from(adapter: &'static dyn Adapter) -> Self {
        Self(Holder::Static(adapter))
    }
}

impl<A: Adapter> From<&'static A> for SharedAdapter {
    fn from(adapter: &'static A) -> Self {
        Self(Holder::Static(adapter))
    }
}

impl From<Arc<dyn Adapter>> for SharedAdapter {
    fn from(adapter: Arc<dyn Adapter>) -> Self {
        Self(Holder::Counted(adapter))
    }
}

impl<A: Adapter + 'static> From<Arc<A>> for SharedAdapter {
    fn from(adapter: Arc<A>) -> Self {
        Self(Holder::Counted(adapter))
    }
}
