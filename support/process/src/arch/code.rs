//! What machine code and relocations do with addresses, in terms that suit any processor.

/// A general register, by its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(pub u8);

/// One instruction.
#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    /// Its length.
    pub bytes: usize,
    /// What it does, as far as that matters for following addresses.
    pub effect: Effect,
    /// The address of an operand that it finds by its own position.
    pub relative: Option<usize>,
    /// The constant part of another operand's address. In code that has a fixed position, it may be an address itself.
    pub displacement: Option<usize>,
    /// A constant operand, which in such code may be an address too.
    pub immediate: Option<usize>,
}

/// What an instruction does.
#[derive(Clone, Copy, Debug)]
pub enum Effect {
    /// It calls a function.
    Call(Target),
    /// It jumps, perhaps on a condition.
    Jump(Target),
    /// It sets a register. Only the usual instructions that do so are recognised.
    Assign(Register, Value),
    /// It stores a whole register on the stack, or is a step towards that.
    Save(Register),
    /// Anything else.
    Other,
}

/// Where a call or jump leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// To this address.
    Direct(usize),
    /// To the address in the word at this address.
    Slot(usize),
    /// To the address in a register.
    Register(Register),
    /// To an address from other memory.
    Memory,
}

/// What a register gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    /// This address, found by the instruction's position.
    Address(usize),
    /// The word at this address.
    Word(usize),
    /// This number.
    Constant(usize),
    /// What a register has, plus a constant.
    Register(Register, isize),
    /// Itself plus another register.
    Sum,
    /// Anything else.
    Unknown,
}

/// What the dynamic loader does for a relocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    /// Nothing.
    None,
    /// It stores an address in the object itself.
    Relative,
    /// It stores a symbol's address, plus a constant.
    Symbol,
    /// It stores a function's address, perhaps only at the first call.
    Lazy,
    /// It stores what a function of the object returns.
    Resolved,
    /// It copies a library's variable into the executable, where everyone then uses it.
    Copy,
    /// It stores words that lead to a thread-local variable.
    ThreadLocal {
        /// How many.
        words: usize,
    },
}
