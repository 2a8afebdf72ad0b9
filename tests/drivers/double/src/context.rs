//! Contexts. HIP's current device is modelled as that device's primary context, which is always active.

use crate::objects::{Context, Handle, StreamKind};
use crate::settings::{Contexts, SETTINGS};
use crate::state::{Locked, State};
use crate::status::{CONTEXT_DESTROYED, NO_PEER, PEER_ENABLED, Result, UNSUPPORTED_LIMIT, broken, require};
use crate::{device, engine};
use std::cell::Cell;

thread_local! {
    static CURRENT: Cell<Handle> = const { Cell::new(0) };
}

const USUAL_LIMITS: [usize; 3] = [1024, 1 << 20, 8 << 20];

pub(crate) fn current_or_none() -> Handle {
    CURRENT.get()
}

impl State {
    pub(crate) fn create_context(&mut self, device: usize) -> Handle {
        let handle = self.new_handle();
        let default_stream = self.add_stream(handle, StreamKind::Default);
        let context = Context {
            device,
            references: 0,
            flags: 0,
            limits: USUAL_LIMITS,
            heap: None,
            is_heap_used: false,
            default_stream,
            peers: vec![],
            fault: None,
        };
        self.contexts.0.insert(handle, context);
        handle
    }

    pub(crate) fn primary(&mut self, ordinal: i32) -> Result<Handle> {
        let device = device::find(ordinal)?;
        if !self.primary_contexts.contains_key(&device) {
            let context = self.create_context(device);
            self.primary_contexts.insert(device, context);
        }
        Ok(self.primary_contexts[&device])
    }

    pub(crate) fn retain(&mut self, context: Handle) -> Result<Handle> {
        self.contexts.get(context)?.references += 1;
        Ok(context)
    }

    /// A context that is active and has had no fault.
    pub(crate) fn usable(&mut self, handle: Handle) -> Result<&mut Context> {
        let context = self.contexts.get(handle)?;
        let is_active = context.references > 0 || !SETTINGS.is_cuda();
        require!(is_active, CONTEXT_DESTROYED, "the context of device {} has been released", context.device);
        context.fault.map_or(Ok(context), |code| Err(code.into()))
    }

    /// A caller may ask this of a context that has been destroyed.
    pub(crate) fn live(&mut self, handle: Handle) -> Result {
        if self.contexts.get(handle)?.references > 0 { Ok(()) } else { Err(CONTEXT_DESTROYED.into()) }
    }

    /// The current context, whatever its condition.
    pub(crate) fn bound(&mut self) -> Result<Handle> {
        if CURRENT.get() == 0 && !SETTINGS.is_cuda() {
            CURRENT.set(self.primary(0)?);
        }
        require!(CURRENT.get() != 0, INVALID_CONTEXT, "this thread has no current context");
        Ok(CURRENT.get())
    }

    pub(crate) fn current(&mut self) -> Result<Handle> {
        let context = self.bound()?;
        self.usable(context)?;
        Ok(context)
    }

    pub(crate) fn current_device(&mut self) -> Result<usize> {
        let context = self.bound()?;
        self.device_of(context)
    }

    pub(crate) fn device_of(&mut self, context: Handle) -> Result<usize> {
        Ok(self.contexts.get(context)?.device)
    }

    pub(crate) fn require_current(&mut self, context: Handle, object: &str) -> Result {
        if SETTINGS.contexts == Contexts::Inferred {
            return Ok(());
        }
        let (current, owner) = (self.current()?, self.device_of(context)?);
        let device = self.device_of(current)?;
        require!(
            current == context,
            INVALID_CONTEXT,
            "the {object} is device {owner}'s, but device {device} is current"
        );
        Ok(())
    }

    pub(crate) fn set_current(&mut self, context: Handle) -> Result {
        if context != 0 {
            self.contexts.get(context)?;
        }
        CURRENT.set(context);
        Ok(())
    }

    pub(crate) fn push(&mut self, context: Handle) -> Result {
        self.contexts.get(context)?;
        self.stack().push(CURRENT.replace(context));
        Ok(())
    }

    pub(crate) fn pop(&mut self) -> Result<Handle> {
        self.bound()?;
        Ok(CURRENT.replace(self.stack().pop().unwrap_or(0)))
    }

    fn stack(&mut self) -> &mut Vec<Handle> {
        // SAFETY: `pthread_self` has no preconditions.
        self.context_stacks.entry(unsafe { libc::pthread_self() }).or_default()
    }

    pub(crate) fn limit(&mut self, number: u32) -> Result<&mut usize> {
        // ROCm 5.2 knows only the heap's, and no later one has that of `printf`.
        let is_known = SETTINGS.is_cuda() || number == 2 || (number == 0 && SETTINGS.version > (5, 2));
        let context = self.current()?;
        self.usable(context)?.limits.get_mut(number as usize).filter(|_| is_known).ok_or(UNSUPPORTED_LIMIT.into())
    }

    pub(crate) fn set_limit(&mut self, number: u32, value: usize) -> Result {
        let context = self.current()?;
        if number == 2 {
            let context = self.usable(context)?;
            require!(!context.is_heap_used, INVALID_VALUE, "a kernel has already used the heap");
            context.heap = None;
        }
        self.limit(number).map(|limit| *limit = value)
    }

    pub(crate) fn enable_peer(&mut self, peer: Handle, flags: u32) -> Result {
        require!(flags == 0, INVALID_VALUE, "the flags of peer access must be 0");
        let (peer, current) = (self.usable(peer)?.device, self.current()?);
        let context = self.usable(current)?;
        require!(peer != context.device, INVALID_DEVICE, "device {peer} cannot be its own peer");
        if !SETTINGS.has_peers {
            return Err(NO_PEER.into());
        }
        if context.peers.contains(&peer) {
            return Err(PEER_ENABLED.into());
        }
        context.peers.push(peer);
        Ok(())
    }
}

/// The last release destroys all that was made in the context.
pub(crate) fn release(state: &mut Locked, handle: Handle) -> Result {
    let context = state.contexts.get(handle)?;
    let released = context.references.checked_sub(1);
    context.references = released.ok_or_else(|| broken!(INVALID_CONTEXT, "the context is not retained"))?;
    if context.references > 0 || !SETTINGS.is_cuda() {
        return Ok(());
    }
    engine::finish_context(state, handle);
    if state.contexts.get(handle)?.references > 0 {
        return Ok(());
    }
    state.close_streams(handle);
    state.events.0.retain(|_, event| event.context != handle);
    state.functions.0.retain(|_, function| function.context != handle);
    state.modules.0.retain(|_, module| module.context != handle);
    state.release_blocks(|block| block.context == handle);
    let context = state.contexts.get(handle)?;
    (context.limits, context.heap, context.peers, context.fault) = (USUAL_LIMITS, None, vec![], None);
    context.is_heap_used = false;
    let device = context.device;
    for other in state.contexts.0.values_mut() {
        other.peers.retain(|&peer| peer != device);
    }
    Ok(())
}
