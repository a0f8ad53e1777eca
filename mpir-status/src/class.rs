//! MPI's error classes, and each library's numbers for them.

/// Stands where a library has no number.
pub(crate) const NONE: i32 = -1;

macro_rules! classes {
    ($($variant:ident $name:literal $mpich:tt $open_mpi:tt $abi:tt)*) => {
        /// A class of errors. As an integer it has its value in the standard ABI.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        #[non_exhaustive]
        pub enum ErrorClass {
            $(#[doc = concat!("`", $name, "`")] $variant = $abi,)*
        }

        impl ErrorClass {
            /// Every class.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            /// Its name in C.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// Its numbers in MPICH, Open MPI and the standard ABI.
            pub(crate) const fn numbers(self) -> [i32; 3] {
                match self { $(Self::$variant => [$mpich, $open_mpi, $abi],)* }
            }
        }
    };
}

impl ErrorClass {
    /// The class that has this number in that column of [`numbers`](Self::numbers).
    pub(crate) const fn numbered(column: usize, number: i32) -> Option<Self> {
        const LIMIT: usize = 82;
        const TABLE: &[[Option<ErrorClass>; 3]; LIMIT] = &{
            let (mut table, mut index) = ([[None; 3]; LIMIT], 0);
            while index < 3 * ErrorClass::ALL.len() {
                let (class, column) = (ErrorClass::ALL[index / 3], index % 3);
                if class.numbers()[column] != NONE {
                    table[class.numbers()[column] as usize][column] = Some(class);
                }
                index += 1;
            }
            table
        };
        if 0 <= number && number < LIMIT as i32 { TABLE[number as usize][column] } else { None }
    }
}

classes! {
    Success "MPI_SUCCESS" 0 0 0
    Buffer "MPI_ERR_BUFFER" 1 1 1
    Count "MPI_ERR_COUNT" 2 2 2
    Type "MPI_ERR_TYPE" 3 3 3
    Tag "MPI_ERR_TAG" 4 4 4
    Comm "MPI_ERR_COMM" 5 5 5
    Rank "MPI_ERR_RANK" 6 6 6
    Request "MPI_ERR_REQUEST" 19 7 7
    Root "MPI_ERR_ROOT" 7 8 8
    Group "MPI_ERR_GROUP" 8 9 9
    Op "MPI_ERR_OP" 9 10 10
    Topology "MPI_ERR_TOPOLOGY" 10 11 11
    Dims "MPI_ERR_DIMS" 11 12 12
    Arg "MPI_ERR_ARG" 12 13 13
    Unknown "MPI_ERR_UNKNOWN" 13 14 14
    Truncate "MPI_ERR_TRUNCATE" 14 15 15
    Other "MPI_ERR_OTHER" 15 16 16
    Intern "MPI_ERR_INTERN" 16 17 17
    Pending "MPI_ERR_PENDING" 18 19 18
    InStatus "MPI_ERR_IN_STATUS" 17 18 19
    Access "MPI_ERR_ACCESS" 20 20 20
    Amode "MPI_ERR_AMODE" 21 21 21
    Assert "MPI_ERR_ASSERT" 53 22 22
    BadFile "MPI_ERR_BAD_FILE" 22 23 23
    Base "MPI_ERR_BASE" 46 24 24
    Conversion "MPI_ERR_CONVERSION" 23 25 25
    Disp "MPI_ERR_DISP" 52 26 26
    DupDatarep "MPI_ERR_DUP_DATAREP" 24 27 27
    FileExists "MPI_ERR_FILE_EXISTS" 25 28 28
    FileInUse "MPI_ERR_FILE_IN_USE" 26 29 29
    File "MPI_ERR_FILE" 27 30 30
    InfoKey "MPI_ERR_INFO_KEY" 29 31 31
    InfoNokey "MPI_ERR_INFO_NOKEY" 31 32 32
    InfoValue "MPI_ERR_INFO_VALUE" 30 33 33
    Info "MPI_ERR_INFO" 28 34 34
    Io "MPI_ERR_IO" 32 35 35
    Keyval "MPI_ERR_KEYVAL" 48 36 36
    Locktype "MPI_ERR_LOCKTYPE" 47 37 37
    Name "MPI_ERR_NAME" 33 38 38
    NoMem "MPI_ERR_NO_MEM" 34 39 39
    NotSame "MPI_ERR_NOT_SAME" 35 40 40
    NoSpace "MPI_ERR_NO_SPACE" 36 41 41
    NoSuchFile "MPI_ERR_NO_SUCH_FILE" 37 42 42
    Port "MPI_ERR_PORT" 38 43 43
    Quota "MPI_ERR_QUOTA" 39 44 44
    ReadOnly "MPI_ERR_READ_ONLY" 40 45 45
    RmaAttach "MPI_ERR_RMA_ATTACH" 56 69 46
    RmaConflict "MPI_ERR_RMA_CONFLICT" 49 46 47
    RmaRange "MPI_ERR_RMA_RANGE" 55 68 48
    RmaShared "MPI_ERR_RMA_SHARED" 57 71 49
    RmaSync "MPI_ERR_RMA_SYNC" 50 47 50
    Service "MPI_ERR_SERVICE" 41 48 51
    Size "MPI_ERR_SIZE" 51 49 52
    Spawn "MPI_ERR_SPAWN" 42 50 53
    UnsupportedDatarep "MPI_ERR_UNSUPPORTED_DATAREP" 43 51 54
    UnsupportedOperation "MPI_ERR_UNSUPPORTED_OPERATION" 44 52 55
    Win "MPI_ERR_WIN" 45 53 56
    RmaFlavor "MPI_ERR_RMA_FLAVOR" 58 70 57
    ProcAborted "MPI_ERR_PROC_ABORTED" 76 74 58
    ValueTooLarge "MPI_ERR_VALUE_TOO_LARGE" 77 79 59
    Session "MPI_ERR_SESSION" 75 78 60
    Errhandler "MPI_ERR_ERRHANDLER" 80 NONE 61
    Abi "MPI_ERR_ABI" 81 NONE 62
}
