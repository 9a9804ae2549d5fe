//! Lists the fields of many documents. Those with the usual layout have the same names, which are worked out once.

use super::layout::Layout;
use super::starts_like_document;
use super::usual::UsualLayout;
use super::walk::{scalar, walk};
use crate::payload::Unreadable;
use crate::payload::field_list::{FieldKind, FieldList};

/// For fewer documents, to learn their layout takes longer than it saves.
const WORTH_LEARNING: u32 = 32;

#[derive(Default)]
pub struct Walker {
    usual: UsualLayout,
    documents: u32,
    buffer: Vec<u8>,
}

impl Walker {
    /// As [`walk`], for a record's value. `fields` must be empty.
    pub fn walk(&mut self, json: &[u8], fields: &mut FieldList) -> Result<(), Unreadable> {
        if self.documents < WORTH_LEARNING {
            self.documents += 1;
            return walk(json, fields);
        }
        let add = |layout: &Layout| add_fields(layout, json, fields, &mut self.buffer);
        if self.usual.read(json, &[], add).is_some() {
            return Ok(());
        }
        fields.truncate(0);
        walk(json, fields)
    }
}

/// It gives up on a document with another layout, and on one whose strings may have fields of their own.
fn add_fields(
    layout: &Layout,
    json: &[u8],
    fields: &mut FieldList,
    buffer: &mut Vec<u8>,
) -> Option<()> {
    let names = layout.names.get_or_init(|| {
        let mut names = FieldList::default();
        walk(&layout.blank_document(), &mut names)
            .ok()
            .map(|()| names)
    });
    let names = names.as_ref()?;
    // The scalars of Connect's `schema` come first, and are no fields.
    let unnamed = layout.scalar_count() - names.len();
    let mut names = names.iter();
    layout.each_scalar(json, |index, written| {
        if index >= unnamed {
            let (kind, text) = scalar(written, buffer);
            if kind == FieldKind::Text && starts_like_document(text) {
                return None;
            }
            fields.push_like(names.next()?, kind, text);
        }
        Some(())
    })
}
