    kb_context kb_state = {
        $VALUES
    };
    kb_context *kb = &kb_state;
