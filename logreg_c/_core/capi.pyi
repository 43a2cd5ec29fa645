API: object  # the capsule that logreg_c_import() opens
