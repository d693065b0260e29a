//! All the `unsafe` code: the slots of Python's objects, and the hooks of `fork`.

#![allow(unsafe_code)]

use std::ffi::CStr;

use pyo3::exceptions::PyTypeError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyType;

/// A class with `__slots__`, whose instances are made and read without running Python code.
pub struct Slots {
    pub class: Py<PyType>,
    /// Each slot's name, and where an instance keeps its pointer.
    slots: Vec<(String, usize)>,
}

impl Slots {
    /// Finds the class's own slots, in the order of its `__slots__`.
    pub fn of(class: &Bound<'_, PyAny>) -> PyResult<Self> {
        let class = class.cast::<PyType>()?;
        let mut slots = Vec::new();
        for name in class.getattr("__slots__")?.try_iter()? {
            let name: String = name?.extract()?;
            if name != "__weakref__" {
                let unknown = || PyTypeError::new_err(format!("{class} has no slot `{name}`"));
                let offset = offset(class, &name).ok_or_else(unknown)?;
                slots.push((name, offset));
            }
        }
        Ok(Self { class: class.clone().unbind(), slots })
    }

    /// Makes an instance, without calling `__init__`.
    #[inline]
    pub fn build<'py>(
        &self,
        py: Python<'py>,
        values: impl IntoIterator<Item = Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        // SAFETY: The class is alive. This is how `object.__new__` allocates, with all slots null.
        let object = unsafe {
            let class = self.class.as_ptr().cast();
            Bound::from_owned_ptr_or_err(py, ffi::PyType_GenericAlloc(class, 0))?
        };
        for ((_, offset), value) in self.slots.iter().zip(values) {
            // SAFETY: The object is of the class that has this slot, which is still null. It takes
            // over the value's reference.
            unsafe { slot(&object, *offset).write(value.into_ptr()) };
        }
        Ok(object)
    }

    /// Reads a slot. A subclass may have put a property in its place.
    #[inline]
    pub fn get<'py>(&self, object: &Bound<'py, PyAny>, index: usize) -> Option<Bound<'py, PyAny>> {
        let (name, offset) = self.slots.get(index)?;
        if !self.is_class_of(object) {
            return object.getattr(name.as_str()).ok();
        }
        // SAFETY: The object is of the class that has this slot, which is null or owns a reference.
        // No other thread runs before that is counted again.
        unsafe { Bound::from_borrowed_ptr_or_opt(object.py(), slot(object, *offset).read()) }
    }

    #[inline]
    pub fn is_class_of(&self, object: &Bound<'_, PyAny>) -> bool {
        object.get_type_ptr().cast() == self.class.as_ptr()
    }

    pub fn has_instance(&self, object: &Bound<'_, PyAny>) -> bool {
        self.is_class_of(object)
            || object.is_instance(self.class.bind(object.py())).is_ok_and(|is| is)
    }
}

fn slot(object: &Bound<'_, PyAny>, offset: usize) -> *mut *mut ffi::PyObject {
    object.as_ptr().wrapping_byte_add(offset).cast()
}

fn offset(class: &Bound<'_, PyType>, name: &str) -> Option<usize> {
    // SAFETY: A class has no members, or an array of them that ends with a null name and lives as
    // long as the class.
    unsafe {
        let members = ffi::PyType_GetSlot(class.as_type_ptr(), ffi::Py_tp_members);
        let mut member = members.cast::<ffi::PyMemberDef>();
        while let Some(own) = member.as_ref().filter(|own| !own.name.is_null()) {
            if own.type_code == ffi::Py_T_OBJECT_EX
                && CStr::from_ptr(own.name).to_bytes() == name.as_bytes()
            {
                return own.offset.try_into().ok();
            }
            member = member.add(1);
        }
    }
    None
}

/// Calls these within each `fork`. Python's own hooks would let other Python code run in between.
#[cfg(unix)]
pub fn at_fork(before: extern "C" fn(), in_parent: extern "C" fn(), in_child: extern "C" fn()) {
    type Hook = extern "C" fn();
    // SAFETY: This is POSIX's signature. Python never unloads an extension, so the hooks stay valid.
    unsafe extern "C" {
        safe fn pthread_atfork(before: Hook, in_parent: Hook, in_child: Hook) -> std::ffi::c_int;
    }
    pthread_atfork(before, in_parent, in_child);
}
