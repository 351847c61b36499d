//! Units for service managers.
