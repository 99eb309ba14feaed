"""What every other package needs: parameters, storage, tables and parallel work."""
