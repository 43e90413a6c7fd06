//! Handles: the addresses by which the host program knows our objects.
//!
//! A handle is never dereferenced. It is looked up among the live objects, so a stale or wrong one
//! is an error code and not a crash.

use std::any::Any;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ops::Deref;
use std::ptr;
use std::sync::{Arc, Weak};

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::cl_uint;
use parking_lot::{Mutex, RwLock};

use crate::context::Context;
use crate::dispatch;
use crate::error::{Error, Result};

/// A kind of OpenCL object.
pub(crate) trait Kind: Send + Sync + 'static {
    /// What messages call it.
    const NOUN: &str;

    /// The error for a handle that is not one of these.
    fn invalid(message: String) -> Error;

    /// The context whose callback hears of errors in calls on this object.
    fn context(&self) -> Option<&Context> {
        None
    }
}

#[repr(C)]
struct Object<T: Kind> {
    /// The loader calls through this, so it comes first.
    table: &'static cl_icd_dispatch,
    hold: Mutex<Hold<T>>,
    value: T,
}

/// The host program's references. While it has any, the object keeps itself alive.
struct Hold<T: Kind> {
    count: cl_uint,
    itself: Option<Shared<T>>,
}

/// An object of any kind.
trait Live: Any + Send + Sync {
    fn context(&self) -> Option<&Context>;
    fn noun(&self) -> &'static str;
}

impl<T: Kind> Live for Object<T> {
    fn context(&self) -> Option<&Context> {
        self.value.context()
    }

    fn noun(&self) -> &'static str {
        T::NOUN
    }
}

static LIVE: RwLock<BTreeMap<usize, Weak<dyn Live>>> = RwLock::new(BTreeMap::new());

fn look_up(handle: *mut c_void) -> Option<Arc<dyn Live>> {
    LIVE.read().get(&handle.addr())?.upgrade()
}

impl<T: Kind> Drop for Object<T> {
    fn drop(&mut self) {
        LIVE.write().remove(&ptr::from_mut(self).addr());
    }
}

/// One of our own references to an object. These do not show in its OpenCL reference count.
pub(crate) struct Shared<T: Kind>(Arc<Object<T>>);

/// A reference that does not keep its object alive.
pub(crate) struct Unowned<T: Kind>(Weak<Object<T>>);

impl<T: Kind> Shared<T> {
    pub fn new(value: T) -> Self {
        let hold = Mutex::new(Hold {
            count: 0,
            itself: None,
        });
        let table = dispatch::table();
        let shared = Self(Arc::new(Object { table, hold, value }));
        let entry = Arc::downgrade(&shared.0);
        LIVE.write().insert(shared.address(), entry);
        shared
    }

    /// The object that the host program knows as `handle`.
    pub fn find(handle: *mut c_void) -> Result<Self> {
        let wanted = T::NOUN;
        let Some(object) = look_up(handle) else {
            return Err(T::invalid(if handle.is_null() {
                format!("the {wanted} is null")
            } else {
                format!("{handle:p} is no {wanted} of this platform, or it was released")
            }));
        };
        let noun = object.noun();
        let object: Arc<dyn Any + Send + Sync> = object;
        object.downcast().map(Self).map_err(|_| {
            T::invalid(format!(
                "the handle given as the {wanted} is of another kind: {noun}"
            ))
        })
    }

    pub fn handle(&self) -> *mut c_void {
        Arc::as_ptr(&self.0).cast_mut().cast()
    }

    /// The handle, as a number for an info query.
    pub fn address(&self) -> usize {
        self.handle().expose_provenance()
    }

    /// Gives the host program a reference.
    pub fn hand_out(&self) -> *mut c_void {
        let mut hold = self.0.hold.lock();
        hold.count = hold.count.saturating_add(1);
        hold.itself.get_or_insert_with(|| self.clone());
        self.handle()
    }

    /// An object that only its children keep alive still has a reference.
    pub fn reference_count(&self) -> cl_uint {
        self.0.hold.lock().count.max(1)
    }

    pub fn downgrade(&self) -> Unowned<T> {
        Unowned(Arc::downgrade(&self.0))
    }
}

impl<T: Kind> Unowned<T> {
    pub fn upgrade(&self) -> Option<Shared<T>> {
        self.0.upgrade().map(Shared)
    }
}

impl<T: Kind> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Kind> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T: Kind> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.value
    }
}

pub(crate) fn retain<T: Kind>(object: Shared<T>) -> Result<()> {
    object.hand_out();
    Ok(())
}

pub(crate) fn release<T: Kind>(object: Shared<T>) -> Result<()> {
    let mut hold = object.0.hold.lock();
    hold.count = hold.count.checked_sub(1).ok_or_else(|| {
        T::invalid(format!(
            "the {} was released more often than it was retained",
            T::NOUN
        ))
    })?;
    if hold.count == 0 {
        // `object` is another reference, so nothing is destroyed under the lock.
        hold.itself = None;
    }
    Ok(())
}

/// Calls `act` with the context of the object at `handle`, if there is such a thing.
pub(crate) fn with_context_of(handle: *mut c_void, act: impl FnOnce(Option<&Context>)) {
    act(look_up(handle).as_deref().and_then(Live::context));
}

/// How many objects of each kind are alive, apart from the platform and its devices.
pub(crate) fn census() -> BTreeMap<&'static str, usize> {
    let live: Vec<_> = LIVE.read().values().filter_map(Weak::upgrade).collect();
    let mut counts = BTreeMap::new();
    for object in live.iter().filter(|object| object.context().is_some()) {
        *counts.entry(object.noun()).or_default() += 1;
    }
    counts
}
