use super::{TypeId, Types};
impl Types {
    pub fn display(&self, ty: TypeId) -> impl std::fmt::Display {
        format!("{:?}", self[ty])
    }
}
