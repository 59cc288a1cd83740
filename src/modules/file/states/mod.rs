//! States for files, folders and links.

mod accumulated;
mod cached;
mod clean;
mod copy;
mod directory;
mod edit;
mod held;
mod keyvalue;
mod links;
mod managed;
mod manner;
mod patch;
mod placement;
mod presence;
mod recurse;
mod retention;
mod screen;
mod serialize;
mod served_tree;
mod text;
mod tidy;
