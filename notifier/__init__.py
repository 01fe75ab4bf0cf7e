"""The notifier role claims alerts from the outbox, renders them and hands them to providers."""
