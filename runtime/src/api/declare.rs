//! The macro that requests are declared with.

/// Declares requests, under the handle that may make them.
///
/// ```text
/// reads "screen" GetScreen: screen(worker: &str as String) -> String;
/// ```
///
/// That makes the struct `GetScreen { worker: String }`, the handle's method `screen`, and the
/// socket's entry for it. The first word is `reads`, `changes` or `follows`, and then comes the
/// command that a refusal names. An argument that is kept `as` another type is converted with
/// `into`, or else by the expression after an `=`.
macro_rules! declare {
    ($($caller:ident {$(
        $(#[$doc:meta])*
        $verb:ident $command:literal $name:ident: $method:ident(
            $($field:ident: $argument:ty $(as $kept:ty $(= $convert:expr)?)?),*
        ) -> $reply:ty;
    )*})*) => {
        $($(
            #[doc = concat!(
                "The request of [`", stringify!($caller), "::", stringify!($method), "`]."
            )]
            #[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
            pub struct $name {$(
                #[doc = concat!("Its argument `", stringify!($field), "`.")]
                pub $field: declare!(@first_type $($kept,)? $argument),
            )*}

            impl Declared for $name {
                type Caller = $caller;
                type Reply = $reply;
                const NAME: &'static str = stringify!($name);
                const COMMAND: &'static str = $command;
                const CHANGES: bool = declare!(@changes $verb);
            }

            impl $caller {
                declare!(@method $verb [$(#[$doc])*] $method($($field: $argument),*) -> $reply {
                    $name {$($field: declare!(@keep $field $(as $kept $(= $convert)?)?)),*}
                });
            }
        )*)*

        /// Gives `visitor` the request with this name, if there is one.
        pub(crate) fn visit<V: Visitor>(name: &str, visitor: V) -> Option<V::Output> {
            match name {
                $($(stringify!($name) => Some(declare!(@visit $verb visitor $name)),)*)*
                _ => None,
            }
        }
    };

    (@first_type $first:ty $(, $other:ty)?) => { $first };

    (@keep $field:ident) => { $field };
    (@keep $field:ident as $kept:ty) => { $field.into() };
    (@keep $field:ident as $kept:ty = $convert:expr) => { $convert };

    (@changes changes) => { true };
    (@changes reads) => { false };
    (@changes follows) => { false };

    (@visit follows $visitor:ident $name:ident) => { $visitor.topic::<$name>() };
    (@visit $verb:ident $visitor:ident $name:ident) => { $visitor.request::<$name>() };

    (@method follows [$($doc:tt)*] $method:ident($($arguments:tt)*) -> $reply:ty
        { $topic:expr }
    ) => {
        $($doc)*
        pub fn $method(&self, $($arguments)*) -> Subscription<$reply> {
            follow(self, $topic)
        }
    };
    (@method $verb:ident [$($doc:tt)*] $method:ident($($arguments:tt)*) -> $reply:ty
        { $request:expr }
    ) => {
        $($doc)*
        pub async fn $method(&self, $($arguments)*) -> Result<$reply, Refusal> {
            answer(self, $request).await
        }
    };
}

pub(super) use declare;
