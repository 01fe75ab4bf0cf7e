"""Talk to the mail server: who Pagebell says it is, how it logs in, and the connections that it keeps."""
