//! The rule for imports: among the files and subfolders of any folder, imports form no cycle.
//!
//! An import is a `use` or a path, and so is the `T` of an `impl T`. It counts against the file
//! that defines the item, through any re-export. `mod`, `pub use` and test code do not count.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::iter::repeat;
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, ImplItem, Item, UseTree, Visibility};

/// The segments of a path, such as `crate`, `model`, `Name`.
type Segments = Vec<String>;

/// What one file says. Its inline modules and its functions share its names.
#[derive(Default)]
struct Source {
    children: Vec<String>,
    defines: BTreeSet<String>,
    /// Each name that a `use` brings in, or `*`, with the path that it stands for.
    aliases: Vec<(String, Segments)>,
    mentions: BTreeSet<Segments>,
    /// How many inline modules lie around the code being read.
    depth: usize,
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    let mut lists = attributes.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    lists.any(|list| list.path.is_ident("cfg") && list.tokens.to_string() == "test")
}

impl Source {
    /// `path` as it would be written at the top of the file.
    fn outside_inline_modules(&self, path: Segments) -> Segments {
        let ups = path.iter().take(self.depth).take_while(|part| *part == "super").count();
        path[ups..].to_vec()
    }

    fn mention(&mut self, path: Segments) {
        self.mentions.insert(self.outside_inline_modules(path));
    }

    fn read_use(&mut self, mut path: Segments, tree: &UseTree, counts: bool) {
        let (last, alias) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.read_use(path, &step.tree, counts);
            }
            UseTree::Group(group) => {
                return group
                    .items
                    .iter()
                    .for_each(|tree| self.read_use(path.clone(), tree, counts));
            }
            UseTree::Name(name) => (Some(&name.ident), None),
            UseTree::Rename(name) => (Some(&name.ident), Some(name.rename.to_string())),
            UseTree::Glob(_) => (None, Some("*".to_owned())),
        };
        path.extend(last.map(ToString::to_string).filter(|last| last != "self"));
        let alias = alias.or(path.last().cloned()).unwrap();
        self.aliases.push((alias, self.outside_inline_modules(path.clone())));
        if counts {
            self.mention(path);
        }
    }
}

impl Visit<'_> for Source {
    fn visit_item(&mut self, item: &Item) {
        let (attributes, name) = match item {
            Item::Const(item) => (&item.attrs, Some(&item.ident)),
            Item::Enum(item) => (&item.attrs, Some(&item.ident)),
            Item::Fn(item) => (&item.attrs, Some(&item.sig.ident)),
            Item::Macro(item) => (&item.attrs, item.ident.as_ref()),
            Item::Mod(item) => (&item.attrs, item.content.as_ref().map(|_| &item.ident)),
            Item::Static(item) => (&item.attrs, Some(&item.ident)),
            Item::Struct(item) => (&item.attrs, Some(&item.ident)),
            Item::Trait(item) => (&item.attrs, Some(&item.ident)),
            Item::Type(item) => (&item.attrs, Some(&item.ident)),
            Item::Impl(item) => (&item.attrs, None),
            Item::Use(item) => (&item.attrs, None),
            _ => return visit::visit_item(self, item),
        };
        if !is_for_tests(attributes) {
            self.defines.extend(name.map(ToString::to_string));
            visit::visit_item(self, item);
        }
    }

    fn visit_impl_item(&mut self, item: &ImplItem) {
        if !matches!(item, ImplItem::Fn(method) if is_for_tests(&method.attrs)) {
            visit::visit_impl_item(self, item);
        }
    }

    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        if module.content.is_none() {
            self.children.push(module.ident.to_string());
        }
        self.depth += 1;
        visit::visit_item_mod(self, module);
        self.depth -= 1;
    }

    fn visit_item_use(&mut self, line: &syn::ItemUse) {
        self.read_use(Vec::new(), &line.tree, matches!(line.vis, Visibility::Inherited));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.mention(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    /// A macro's body has no grammar, so any names that are joined by `::` are taken for a path.
    fn visit_token_stream(&mut self, tokens: &TokenStream) {
        let (mut path, mut before) = (Vec::new(), String::new());
        for token in tokens.clone() {
            match &token {
                TokenTree::Punct(mark) => before.push(mark.as_char()),
                TokenTree::Ident(name) if before == "::" => path.push(name.to_string()),
                // A field, a method or a macro's variable is no item.
                TokenTree::Ident(name) if before == "." || before == "$" && name != "crate" => {}
                TokenTree::Ident(name) => {
                    self.mention(std::mem::replace(&mut path, vec![name.to_string()]));
                }
                TokenTree::Group(group) => self.visit_token_stream(&group.stream()),
                TokenTree::Literal(_) => {}
            }
            if !matches!(token, TokenTree::Punct(_)) {
                before.clear();
            }
        }
        self.mention(path);
    }
}

/// What a path leads to. A file is known by its module's path.
enum Found {
    Module(Segments),
    ItemIn(Segments),
    /// A `use` gives the name, so no glob or macro does. It may lead to another crate.
    Alias,
}

/// A crate's files.
#[derive(Default)]
struct Sources(BTreeMap<Segments, Source>);

impl Sources {
    fn load(&mut self, module: Segments, file: &Path, folder: &Path) {
        let mut source = Source::default();
        source.visit_file(&syn::parse_file(&fs::read_to_string(file).unwrap()).unwrap());
        for child in &source.children {
            let (flat, folder) = (folder.join(format!("{child}.rs")), folder.join(child));
            let file = if flat.exists() { flat } else { folder.join("mod.rs") };
            self.load([module.clone(), vec![child.clone()]].concat(), &file, &folder);
        }
        self.0.insert(module, source);
    }

    /// All that `path` can mean in `file`: a function and a module may share a name. `open` holds
    /// the names being looked up, since globs and aliases can lead in a circle.
    fn resolve(&self, file: &[String], path: &[String], open: &[(&[String], &str)]) -> Vec<Found> {
        let Some((name, before)) = path.split_last() else { return Vec::new() };
        if before.is_empty() {
            return self.look_up(file, name, open);
        }
        let mut outer = self.resolve(file, before, open);
        outer.sort_by_key(|found| !matches!(found, Found::Module(_)));
        let Some(Found::Module(module)) = outer.first() else { return outer };
        let found = self.look_up(module, name, open);
        if found.is_empty() { self.made_by_macro(module, name) } else { found }
    }

    fn look_up(&self, file: &[String], name: &str, open: &[(&[String], &str)]) -> Vec<Found> {
        match name {
            "crate" => return vec![Found::Module(Vec::new())],
            "self" => return vec![Found::Module(file.to_vec())],
            "super" => return vec![Found::Module(file[..file.len() - 1].to_vec())],
            _ if open.contains(&(file, name)) => return Vec::new(),
            _ => {}
        }
        let (source, open) = (&self.0[file], &[open, &[(file, name)]].concat());
        let mut found = Vec::new();
        if source.defines.contains(name) {
            found.push(Found::ItemIn(file.to_vec()));
        }
        if source.children.iter().any(|child| child == name) {
            found.push(Found::Module([file, &[name.to_owned()]].concat()));
        }
        for (_, path) in source.aliases.iter().filter(|(alias, _)| alias == name) {
            found.extend(self.resolve(file, path, open));
            found.push(Found::Alias);
        }
        if found.is_empty() && !open.contains(&(file, "*")) {
            let globs = self.globs(file, &[open, &[(file, "*")][..]].concat());
            found.extend(globs.iter().flat_map(|module| self.look_up(module, name, open)));
        }
        found
    }

    fn globs(&self, file: &[String], open: &[(&[String], &str)]) -> Vec<Segments> {
        let globs = self.0[file].aliases.iter().filter(|(alias, _)| alias == "*");
        let modules = globs.flat_map(|(_, path)| self.resolve(file, path, open));
        modules
            .filter_map(|found| if let Found::Module(it) = found { Some(it) } else { None })
            .collect()
    }

    /// A name that nothing defines comes from a macro, in a file that spells it.
    fn made_by_macro(&self, module: &[String], name: &str) -> Vec<Found> {
        let mut files = [module.to_vec()].into_iter().chain(self.globs(module, &[(module, "*")]));
        let maker = files.find(|file| self.0[file].mentions.contains(&vec![name.to_owned()]));
        maker.map(Found::ItemIn).into_iter().collect()
    }

    /// For each entry of each folder, the entries beside it that it imports, each with an example.
    fn imports(&self) -> Imports {
        let mut imports = Imports::new();
        let mentions = self.0.iter().flat_map(|(file, it)| repeat(file).zip(&it.mentions));
        for (file, path) in mentions {
            for found in self.resolve(file, path, &[]) {
                let Found::ItemIn(target) = found else { continue };
                let shared = file.iter().zip(&target).take_while(|(a, b)| a == b).count();
                let (from, to) = (self.entry(file, shared), self.entry(&target, shared));
                if from != to {
                    let example =
                        format!("{} uses {}", self.entry(file, file.len()), path.join("::"));
                    imports.entry(from).or_default().entry(to).or_insert(example);
                }
            }
        }
        imports
    }

    /// The entry that is or holds `file`, in the folder that lies `depth` levels down.
    fn entry(&self, file: &[String], depth: usize) -> String {
        let module = &file[..file.len().min(depth + 1)];
        match (self.0[module].children.is_empty(), module.len() > depth) {
            (true, _) => format!("{}.rs", module.join("/")),
            (false, true) => format!("{}/", module.join("/")),
            (false, false) => format!("{}/mod.rs", module.join("/")),
        }
    }
}

type Imports = BTreeMap<String, BTreeMap<String, String>>;

/// The entries on a shortest way from `start` back to itself.
fn shortest_cycle<'a>(imports: &'a Imports, start: &'a str) -> Option<Vec<&'a str>> {
    let (mut ways, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(way) = ways.pop_front() {
        for next in imports.get(way[way.len() - 1]).into_iter().flat_map(BTreeMap::keys) {
            if next == start {
                return Some(way);
            } else if seen.insert(next) {
                ways.push_back([&way[..], &[next]].concat());
            }
        }
    }
    None
}

/// The cycles in the crate whose top file is `root`, each with an import for each of its edges.
fn cycles(root: &Path) -> Vec<String> {
    let mut sources = Sources::default();
    sources.load(Vec::new(), root, root.parent().unwrap());
    let imports = sources.imports();
    assert!(!imports.is_empty(), "no import was seen under {}", root.display());
    let mut found: Vec<_> = imports.keys().filter_map(|it| shortest_cycle(&imports, it)).collect();
    let mut seen = BTreeSet::new();
    found.retain(|cycle| seen.insert(BTreeSet::from_iter(cycle.clone())));
    let describe = |cycle: &Vec<&str>| {
        let edges = cycle.iter().zip(cycle.iter().cycle().skip(1));
        edges.map(|(from, to)| format!("{from} -> {to}: {}\n", imports[*from][*to])).collect()
    };
    found.iter().map(describe).collect()
}

fn assert_no_cycle(root: &str) {
    let found = cycles(&Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(root));
    assert!(found.is_empty(), "{} cycles under {root}:\n\n{}", found.len(), found.join("\n"));
}

#[test]
fn the_host_has_no_cycle() {
    assert_no_cycle("host-shim/src/lib.rs");
}

#[test]
fn the_actors_have_no_cycle() {
    assert_no_cycle("actors/src/lib.rs");
}

#[test]
fn the_runtime_has_no_cycle() {
    assert_no_cycle("runtime/src/lib.rs");
}

#[test]
fn the_command_has_no_cycle() {
    assert_no_cycle("runtime/src/main.rs");
}

#[test]
fn the_harness_has_no_cycle() {
    assert_no_cycle("proptests/src/main.rs");
}

#[test]
fn cycles_of_files_and_of_folders_are_found() {
    let tree = tempfile::tempdir().unwrap();
    for (file, text) in [
        ("lib.rs", "mod a; mod b; mod c; pub use b::*; pub use c::Leaf;"),
        ("a/mod.rs", "mod x; mod y; pub use self::x::X as Renamed;"),
        ("a/x.rs", "pub struct X(crate::Leaf); fn f() { println!(\"{}\", super::y::g()); }"),
        ("a/y.rs", "impl super::Renamed {} pub fn g() { crate::Made::new(); }"),
        ("b.rs", "use crate::a::Renamed; declare!(Made);"),
        ("c.rs", "pub struct Leaf; #[cfg(test)] mod tests { use crate::a::Renamed; }"),
    ] {
        let file = tree.path().join(file);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }
    let folders = "a/ -> b.rs: a/y.rs uses crate::Made::new\n\
                   b.rs -> a/: b.rs uses crate::a::Renamed\n";
    let files = "a/x.rs -> a/y.rs: a/x.rs uses super::y::g\n\
                 a/y.rs -> a/x.rs: a/y.rs uses super::Renamed\n";
    assert_eq!(cycles(&tree.path().join("lib.rs")), [folders, files]);
}
